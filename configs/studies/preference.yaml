# An overlay on labelled.yaml: also prefer each sound question to a faulty one on its answer.
trainer:
  max_steps: 65
model:
  heads:
    preference: {class_path: Preference, init_args: {weight: 20.0, beta: 1.0}}
