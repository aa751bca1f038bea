# An overlay: the decoder starts from the encoder's last state, and there are no heads.
model:
  core:
    init_args:
      decoder: {first_state: last}
  heads:
    match: {init_args: {weight: 0.0}}
    position: {init_args: {weight: 0.0}}
