"""A model folder, text in and questions out. Nothing here imports Lightning or torchmetrics."""
