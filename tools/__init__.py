"""What rebuilds the weights that ship with qglight. It runs in a clone, and is not in the wheel."""
