# An overlay: both heads exactly as the paper prints them.
model:
  heads:
    match: {init_args: {weight: 1.0, scorer: linear, negatives: in_batch}}
    position: {init_args: {weight: 2.0, marked: true}}
