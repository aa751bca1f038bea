"""From passages to questions worth keeping. `pipeline.py` chains the stages, and is the place to start."""
