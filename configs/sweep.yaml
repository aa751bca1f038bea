# α and β, the weights of the two heads, ranked by validation BLEU-4.
#
#   wandb sweep configs/sweep.yaml && wandb agent SWEEP_ID
#   qglight sweep sweep.yaml [fit flags]      # the same without an account
name: alpha-beta
program: qglight
method: grid
metric: {name: val/bleu4, goal: maximize}
parameters:
  model.heads.match.weight: {values: [0.0, 1.0, 2.0]}
  model.heads.position.weight: {values: [0.0, 2.0, 4.0]}
command: [qglight, fit, --config=squad-fast.yaml, --wandb=online, "${args}"]
