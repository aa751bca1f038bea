# sound.yaml's most promising head, Reward, with five times the steps, and a control of equal CPU time.
name: longer
program: qglight
method: grid
metric: {name: val/bleu4, goal: maximize}
parameters:
  config:
    values:
      - studies/control-long.yaml
      - studies/reward-long.yaml
  seed_everything: {values: [1, 2, 3]}
command:
  - qglight
  - fit
  - --config=finetune.yaml
  - --config=studies/labelled.yaml
  - --wandb=online
  - --test
  - ${args}
