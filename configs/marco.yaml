# squad.yaml without its heads, on the rows of MS MARCO 1.1 whose answer is a span of a selected passage.
#
#   qglight fit --config marco.yaml
#   qglight fit --config marco.yaml --data.train train_v1.1.jsonl --data.test dev_v1.1.jsonl
#
# It has been run on a 200-row sample only: no MS MARCO score has been measured.
# The data is licensed for non-commercial research.
seed_everything: 1
trainer:
  max_epochs: 20
  gradient_clip_val: 5
model:
  core:
    class_path: Recurrent
    init_args:
      size: 512
      dropout: 0.3
      words: {vectors: en_core_web_lg, written: 20000}
      encoder: {features: [answer, pos, entity, case]}
      decoder: {first_state: fusion, attention: additive, feeding: context}
      output: {kind: pointer}
  heads:  # a weight turns one on
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0}}
  optimizer: {lr: 0.001, schedule: plateau}
  decoding: {beam: 5, length_penalty: 2.0}
data:
  train: microsoft/ms_marco/v1.1
  source: {pipeline: en_core_web_sm}
  batch_size: 32
