# Adapt a saved model, by default the shipped one, to your own rows.
#
#   qglight fit --config finetune.yaml --data.train my.csv [--init DIR]
#
# The vocabulary, the source window and the search come from that model.
seed_everything: 1
trainer:
  max_epochs: 4
  gradient_clip_val: 5
model:
  core: {class_path: Saved}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0, size: 16, layers: 1}}
  optimizer: {lr: 0.001, schedule: linear, warmup: 0.1}
data:
  batch_size: 32
