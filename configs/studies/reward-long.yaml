# An overlay on labelled.yaml: reward.yaml with five times the steps.
trainer:
  max_steps: 90
model:
  heads:
    reward: {class_path: Reward, init_args: {weight: 10.0, samples: 4, temperature: 0.7}}
  optimizer: {lr: 0.0005}
data:
  batch_size: 8
