# Adapters on Flan-T5 base, trained on SQuAD 1.1 for one hour, which on two cores is about 10,000 rows. It needs 4.3 GB.
#
#   qglight fit --config squad-t5.yaml
#
# T5 saw SQuAD's training set in pre-training, so its validation scores flatter it. Judge it on SQuAD dev.
seed_everything: 1
trainer:
  max_epochs: 1
  max_time: "00:01:00:00"
  gradient_clip_val: 5
model:
  core:
    class_path: Pretrained
    init_args: {name: google/flan-t5-base, dropout: false, rank: 4}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0, size: 16, layers: 1}}
  optimizer: {lr: 0.0014, schedule: linear, warmup: 0.03}
  decoding: {beam: 4, patience: 2, length_penalty: 0.9, max_length: 40}
data:
  train: rajpurkar/squad
  source: {before: 30, title: true}
  batch_size: 8
  eval_batch_size: 32
  held_out: 500
