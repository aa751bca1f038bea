# Adapt a saved model, by default the shipped one, to your own rows.
#
#   qglight fit --config finetune.yaml --data.train my.csv [--init DIR]
#
# The vocabulary, the source window and the search come from that model. The heads start afresh.
seed_everything: 1
trainer:
  max_epochs: 4
  gradient_clip_val: 5
model:
  core: {class_path: Saved}
  heads:
    match: {class_path: SemanticMatching, init_args: {weight: 1.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 2.0, size: 16, layers: 1}}
  optimizer: {lr: 0.001, schedule: linear, warmup: 0.1}
data:
  batch_size: 32
