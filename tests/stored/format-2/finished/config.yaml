# pytorch_lightning==2.6.6
seed_everything: 1
trainer:
  accelerator: auto
  strategy: auto
  devices: auto
  num_nodes: 1
  precision: 32-true
  logger: null
  callbacks: null
  fast_dev_run: false
  max_epochs: 6
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: null
  enable_checkpointing: null
  enable_progress_bar: false
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: false
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  core:
    class_path: qglight.cores.recurrent.core.Recurrent
    init_args:
      size: 8
      cell: lstm
      dropout: 0.2
      words:
        vectors: null
        size: 8
        written: 60
        known: 50000
        dropout: 0.03
      encoder:
        features:
        - answer
        - distance
        - sentence
        - case
        feature_size: 2
        layers: 1
        self_attention: false
      decoder:
        first_state: fusion
        attention: bilinear
        attention_size: 4
        feeding: trail
        layers: 2
      output:
        kind: pointer
        readout: maxout
        size: null
        tied: true
        label_smoothing: 0.0
        lexical: true
  heads:
    match:
      init_args:
        weight: 1.0
        scorer: bilinear
        negatives: in_batch
        size: 2
      class_path: qglight.heads.SemanticMatching
    position:
      class_path: qglight.heads.AnswerPosition
      init_args:
        weight: 0.0
        marked: true
        size: 16
        layers: 1
  optimizer:
    lr: 0.05
    schedule: linear
    warmup: 0.05
    weight_decay: 0.15
  decoding:
    beam: 2
    length_penalty: 1.3
    max_length: 8
    bf16: false
    patience: 1
  weighting: null
data:
  train: qglight:sample
  val: null
  test: null
  train_titles: null
  val_titles: null
  test_titles: null
  columns: null
  source:
    pipeline: blank:en
    before: 20
    after: 0
    max_tokens: 100
    title: false
  batch_size: 16
  eval_batch_size: 64
  keep_sentences_together: false
  max_train_rows: null
  held_out: 2000
  split_seed: 0
  cache_dir: null
test: false
wandb: null
checkpoint_seconds: 120
