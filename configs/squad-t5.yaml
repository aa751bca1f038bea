# Flan-T5 small on SQuAD 1.1, sized for two cores. No score has been measured with it yet.
#
#   pip install transformers
#   qglight fit --config squad-t5.yaml
#
# T5 saw SQuAD's training set in pre-training, so its validation scores flatter it. Judge it on SQuAD dev.
seed_everything: 1
trainer:
  max_epochs: 1
  gradient_clip_val: 5
  val_check_interval: 0.5
model:
  core:
    class_path: Pretrained
    init_args: {name: google/flan-t5-small, dropout: false}
  heads:
    match: {class_path: SemanticMatching, init_args: {weight: 1.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 2.0, size: 16, layers: 1}}
  optimizer: {lr: 0.0005, schedule: linear, warmup: 0.03}
  decoding: {beam: 4, length_penalty: 1.2, max_length: 40}
data:
  train: rajpurkar/squad
  source: {before: 20}
  batch_size: 32
  eval_batch_size: 32
  held_out: 500
