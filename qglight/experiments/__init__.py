"""Run folders, training and testing, sweeps, comparisons and reports."""
