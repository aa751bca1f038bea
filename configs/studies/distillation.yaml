# An overlay on labelled.yaml: also learn qglight:t5's question for each row. It writes them once, before the first run.
trainer:
  max_steps: 113
model:
  heads:
    distillation: {class_path: Distillation, init_args: {weight: 1.0, teacher: "qglight:t5"}}
