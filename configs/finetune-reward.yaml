# Fine-tune the small writer, and reward those of its own questions that the judge finds sound. English only.
#
#   qglight fit --config finetune-reward.yaml --data.train my.csv
#
# It is the best arm of the study in docs/results.md. The judge reads every sample: a step takes 3 seconds of one core.
seed_everything: 1
trainer:
  max_steps: 90
  max_epochs: -1
  check_val_every_n_epoch: 1000  # keep the last model: BLEU-4 does not see the gain
  gradient_clip_val: 5
model:
  core: {class_path: Saved}
  heads:
    reward: {class_path: Reward, init_args: {weight: 10.0, samples: 4, temperature: 0.7}}
  optimizer: {lr: 0.0005, schedule: linear, warmup: 0.1}
data:
  batch_size: 8
