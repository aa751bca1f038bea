# An overlay: gated fusion, and no heads.
model:
  heads:
    match: {init_args: {weight: 0.0}}
    position: {init_args: {weight: 0.0}}
