# An overlay on finetune.yaml: the corpus's labelled pairs. An arm sets its own steps, and keeps the model of its last.
trainer:
  max_epochs: -1
  check_val_every_n_epoch: 1000
data:
  train: runs/study-rows/train.jsonl
  val: runs/study-rows/val.jsonl
  test: runs/study-rows/test.jsonl
