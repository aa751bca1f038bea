# Maxout pointer with gated self-attention (Zhao et al. 2018), on the answer's sentence.
#
#   qglight fit --config gated-self-attention.yaml
#
# It needs spaCy's en_core_web_lg. Sizes and schedule are those of squad.yaml.
# The heads are off: --model.heads.match.weight=1 --model.heads.position.weight=2 attaches them.
# To read the paragraph: --data.source.before=400 --data.source.after=400 --data.source.max_tokens=400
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
      encoder: {features: [answer], self_attention: true}
      decoder: {first_state: last, attention: bilinear, feeding: context}
      output: {kind: maxout_pointer}
  heads:
    match: {class_path: SemanticMatching, init_args: {weight: 0.0}}
    position: {class_path: AnswerPosition, init_args: {weight: 0.0}}
  optimizer: {lr: 0.001, schedule: plateau}
  decoding: {beam: 5, length_penalty: 2.0}
data:
  train: rajpurkar/squad
  source: {pipeline: "blank:en"}
  batch_size: 32
