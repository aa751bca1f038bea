# The model and recipe of Ma et al. (AAAI 2020), on SQuAD 1.1.
#
#   qglight fit --config squad.yaml
#
# One departure: the matching classifier has a bilinear term, since the published one cannot beat chance.
# --model.heads.match.scorer=linear undoes it. Where the paper is silent, docs/model.md lists our choices.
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
  heads:
    match: {class_path: SemanticMatching, init_args: {weight: 1.0}}  # α
    position: {class_path: AnswerPosition, init_args: {weight: 2.0}}  # β
  optimizer: {lr: 0.001, schedule: plateau}
  decoding: {beam: 5, length_penalty: 2.0}
data:
  train: rajpurkar/squad
  source: {pipeline: en_core_web_sm}
  batch_size: 32
