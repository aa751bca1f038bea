# An overlay that gives any recurrent system one small size and one short schedule.
trainer:
  max_epochs: 2
model:
  core:
    init_args:
      size: 256
      dropout: 0.15
      words: {written: 3000}
      decoder: {attention_size: 64}
  heads:
    position: {init_args: {size: 16, layers: 1}}
  optimizer: {lr: 0.003, schedule: linear, warmup: 0.05}
data:
  batch_size: 64
