# Does a head make the small writer's questions sounder? Four arms of equal CPU time, and three seeds.
# docs/research.md goes through it. In a clone:
#
#   python -m tools study_rows
#   qglight sweep sound.yaml
#   qglight rate draw runs/sound-* --output sheet --count 600
name: sound
program: qglight
method: grid
metric: {name: val/bleu4, goal: maximize}
parameters:
  config:
    values:
      - studies/control.yaml
      - studies/preference.yaml
      - studies/reward.yaml
      - studies/distillation.yaml
  seed_everything: {values: [1, 2, 3]}
command:
  - qglight
  - fit
  - --config=finetune.yaml
  - --config=studies/labelled.yaml
  - --wandb=online
  - --test
  - ${args}
