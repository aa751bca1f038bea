# Teach qglight:author, the model that `harvest` writes with, your own rows: an LLM's, or those that you reviewed.
#
#   qglight fit --config author.yaml --data.train rows.jsonl --run runs/mine
#   qglight harvest documents/ --model runs/mine
seed_everything: 1
trainer:
  max_epochs: 3
  gradient_clip_val: 5
model:
  core:
    class_path: Saved
    init_args: {folder: "qglight:author"}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0, size: 16, layers: 1}}
  optimizer: {lr: 0.0007, schedule: linear, warmup: 0.05}
  decoding: {beam: 4, patience: 1, length_penalty: 1.0, max_length: 40}
data:
  source: {before: 70, after: 15, max_tokens: 150, title: true}
  batch_size: 8
  eval_batch_size: 32
