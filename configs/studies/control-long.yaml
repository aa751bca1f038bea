# An overlay on labelled.yaml: control.yaml for as long as reward-long.yaml takes.
trainer:
  max_steps: 1100
