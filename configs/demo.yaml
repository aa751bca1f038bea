# Fine-tune the shipped model on a small model-written sample inside the package. It downloads nothing.
#
#   qglight fit --config demo.yaml && qglight test
seed_everything: 1
trainer:
  max_epochs: 4
  gradient_clip_val: 5
  log_every_n_steps: 2
model:
  core: {class_path: Saved}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0, size: 16, layers: 1}}
  optimizer: {lr: 0.0005, schedule: linear, warmup: 0.1}
data:
  train: "qglight:sample"
  batch_size: 16
