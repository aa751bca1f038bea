# qglight:options, which writes a quiz's wrong options and true/false statements. `make options` makes its rows and runs this.
seed_everything: 1
trainer:
  max_epochs: 2
  max_time: "00:00:54:00"
  gradient_clip_val: 5
model:
  core:
    class_path: Pretrained
    init_args: {name: google/flan-t5-base, prefix: "", dropout: false, rank: 1}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0, size: 16, layers: 1}}
  optimizer: {lr: 0.003, schedule: linear, warmup: 0.03}
  decoding: {beam: 1, patience: 1, length_penalty: 1.0, max_length: 64}
data:
  source: {before: 200, after: 200, max_tokens: 200, title: true}
  batch_size: 8
  eval_batch_size: 32
