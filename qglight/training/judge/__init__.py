"""Training a judge on labelled questions."""
