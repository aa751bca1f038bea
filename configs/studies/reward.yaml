# An overlay on labelled.yaml: also reward the samples that the judge likes. Judging takes most of the time.
trainer:
  max_steps: 18
model:
  heads:
    reward: {class_path: Reward, init_args: {weight: 10.0, samples: 4, temperature: 0.7}}
  optimizer: {lr: 0.0005}
data:
  batch_size: 8
