# Flan-T5 base on SQuAD 1.1, for one hour, which on two cores is 6,000 to 10,000 rows in fp32. It needs 14 GB.
#
#   pip install transformers
#   qglight fit --config squad-t5.yaml
#
# T5 saw SQuAD's training set in pre-training, so its validation scores flatter it. Judge it on SQuAD dev.
seed_everything: 1
checkpoint_seconds: 900  # a checkpoint is 3 GB
trainer:
  max_epochs: 1
  max_time: "00:01:00:00"
  gradient_clip_val: 5
model:
  core:
    class_path: Pretrained
    init_args: {name: google/flan-t5-base, dropout: false}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0, size: 16, layers: 1}}
  optimizer: {lr: 0.0004, schedule: linear, warmup: 0.03}
  decoding: {beam: 4, length_penalty: 1.8, max_length: 40}
data:
  train: rajpurkar/squad
  source: {before: 20}
  batch_size: 32
  eval_batch_size: 64
  held_out: 500
