# An overlay: two passes with different dropout have to agree.
model:
  heads:
    consistency: {class_path: Consistency, init_args: {weight: 1.0}}
