# An overlay on sample.yaml: as much training time as an arm that runs the core twice.
trainer:
  max_epochs: 20
  check_val_every_n_epoch: 20
