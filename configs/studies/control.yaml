# An overlay on labelled.yaml: plain fine-tuning on the sound questions, for a minute of one core, as each arm has.
trainer:
  max_steps: 260
