# An overlay: matching against other answers in the same sentence, and position without the answer's tags.
model:
  heads:
    match: {init_args: {weight: 1.0, scorer: bilinear, negatives: same_sentence}}
    position: {init_args: {weight: 2.0, marked: false}}
