# What fusion and each kind of head add: five arms and three seeds, with one recipe and one sampler.
#
#   qglight sweep ablation.yaml [fit flags]
#   qglight compare runs/ablation-* --baseline fusion
name: ablation
program: qglight
method: grid
metric: {name: val/bleu4, goal: maximize}
parameters:
  config:
    values:
      - studies/no-fusion.yaml
      - studies/fusion.yaml
      - studies/published-heads.yaml
      - studies/repaired-heads.yaml
      - studies/new-heads.yaml
  seed_everything: {values: [1, 2, 3]}
command:
  - qglight
  - fit
  - --config=squad-fast.yaml
  - --config=studies/plain.yaml
  - --trainer.max_epochs=1
  - --data.keep_sentences_together=true
  - --wandb=online
  - --test
  - ${args}
