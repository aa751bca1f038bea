# The feature-enriched pointer-generator (See et al. 2017): squad.yaml without gated fusion or heads.
#
#   qglight fit --config pointer-generator.yaml
#
# It needs spaCy's en_core_web_sm and en_core_web_lg. Sizes and schedule are those of squad.yaml.
# The heads are off: --model.heads.match.weight=1 --model.heads.position.weight=2 attaches them.
seed_everything: 1
trainer:
  max_epochs: 20
  gradient_clip_val: 5
model:
  core:
    class_path: Recurrent
    init_args:
      size: 512
      cell: lstm
      dropout: 0.3
      words: {vectors: en_core_web_lg, written: 20000}
      encoder: {features: [answer, pos, entity, case]}
      decoder: {first_state: last, attention: additive, feeding: context}
      output: {kind: pointer}
  heads:
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0}}
  optimizer: {lr: 0.001, schedule: plateau}
  decoding: {beam: 5, length_penalty: 2.0}
data:
  train: rajpurkar/squad
  source: {pipeline: en_core_web_sm}
  batch_size: 32
