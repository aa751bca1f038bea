# An overlay: a question has to be likelier under its own answer than under another.
model:
  heads:
    contrast: {class_path: AnswerContrast, init_args: {weight: 1.0}}
