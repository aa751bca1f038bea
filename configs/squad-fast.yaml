# SQuAD 1.1 on a laptop. It keeps gated fusion and copying, and needs no tagger.
#
#   qglight fit --config squad-fast.yaml
#
# The paper's heads gain nothing clear, so they are off. Its weights are α = 1 and β = 2.
seed_everything: 1
trainer:
  max_epochs: 5
model:
  core:
    class_path: Recurrent
    init_args:
      size: 256
      dropout: 0.2
      words: {vectors: en_core_web_lg, written: 3000, known: 50000, dropout: 0.03}
      encoder: {features: [answer, distance, sentence, case]}
      decoder: {first_state: fusion, attention: bilinear, feeding: trail, layers: 2}
      output: {kind: pointer, readout: maxout, tied: true, lexical: true}
  heads:
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}  # α
    position: {class_path: AnswerPosition, init_args: {weight: 0.0, size: 16, layers: 1}}  # β
  optimizer: {lr: 0.003, schedule: linear, warmup: 0.05, weight_decay: 0.15}
  decoding: {beam: 5, length_penalty: 1.3}
data:
  train: rajpurkar/squad
  source: {pipeline: "blank:en", before: 20}  # what a pronoun refers to is often in those 20 tokens
  batch_size: 64
