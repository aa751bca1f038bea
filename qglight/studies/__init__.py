"""What is done with trained models: tests, reports, sweeps and comparisons."""
