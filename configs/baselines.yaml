# The four comparison systems and the full model, at one size and budget.
#
#   qglight sweep baselines.yaml [fit flags]
#   qglight compare runs/baselines-* --baseline pointer-generator
name: baselines
program: qglight
method: grid
metric: {name: val/bleu4, goal: maximize}
parameters:
  config:
    values: [nqg.yaml, pointer-generator.yaml, answer-focused.yaml, gated-self-attention.yaml, squad.yaml]
command: [qglight, fit, "${args}", --config=studies/budget.yaml, --wandb=online, --test]
