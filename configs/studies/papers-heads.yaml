# An overlay: the paper's heads at its weights, with the bilinear term that lets matching learn.
model:
  heads:
    match: {init_args: {weight: 1.0}}
    position: {init_args: {weight: 2.0}}
