# Teach the judge your own labels, such as the review page's keeps and rejections. These are the defaults.
#
#   qglight fit-judge --config judge.yaml --data.train labels.jsonl --output my-judge
#   qglight harvest documents/ --output pairs.jsonl --judge my-judge
seed_everything: 1
trainer:
  max_epochs: 3
  devices: 1
  gradient_clip_val: 1
model:
  lr: 0.00003  # small, so that a few dozen rows do not undo what it knows
data:
  batch_size: 16
  held_out: 0.2
  unmatched: 0.02
