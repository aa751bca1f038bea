# Do heads help a model that has converged on 8,000 rows? Five arms and three seeds.
#
#   qglight sweep heads.yaml [fit flags]
#   qglight compare runs/heads-* --baseline fusion
name: heads
program: qglight
method: grid
metric: {name: val/bleu4, goal: maximize}
parameters:
  config:
    values:
      - studies/fusion.yaml
      - studies/longer.yaml
      - studies/papers-heads.yaml
      - studies/consistency.yaml
      - studies/contrast.yaml
  seed_everything: {values: [1, 2, 3]}
command:
  - qglight
  - fit
  - --config=squad-fast.yaml
  - --config=studies/plain.yaml
  - --config=studies/sample.yaml
  - --model.decoding.length_penalty=1.3
  - --wandb=online
  - --test
  - ${args}
