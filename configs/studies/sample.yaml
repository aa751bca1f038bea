# An overlay on plain.yaml: a narrower model, trained to convergence on 8,000 rows.
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 10
model:
  core:
    init_args:
      size: 128
      dropout: 0.3
      words: {written: 500}
  optimizer: {lr: 0.006}
data:
  source: {before: 0}
  max_train_rows: 8000
  keep_sentences_together: true
