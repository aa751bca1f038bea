# An overlay on squad-fast.yaml: the plainer model on which the heads are studied, with one decoder layer.
model:
  core:
    init_args:
      size: 320
      decoder: {feeding: copied, layers: 1}
      output: {lexical: false, label_smoothing: 0.1}
  optimizer: {lr: 0.0035, weight_decay: 0.05}
  decoding: {length_penalty: 1.1}
