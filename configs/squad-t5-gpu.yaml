# Flan-T5 base on SQuAD 1.1, reading the paragraph, for one GPU. This recipe is unmeasured.
#
#   qglight fit --config squad-t5-gpu.yaml
seed_everything: 1
trainer:
  max_epochs: 3
  gradient_clip_val: 5
model:
  core:
    class_path: Pretrained
    init_args: {name: google/flan-t5-base}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0}}
  optimizer: {lr: 0.0002, schedule: linear, warmup: 0.03}
  decoding: {beam: 4, length_penalty: 1.2, max_length: 40}
data:
  train: rajpurkar/squad
  source: {before: 300, after: 300, max_tokens: 300}
  batch_size: 32
