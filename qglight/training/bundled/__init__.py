"""Training the judge and the selector that ship with qglight: `python -m qglight.training.bundled`."""
