"""Model folders and what opens them. Nothing here imports Lightning or torchmetrics."""
