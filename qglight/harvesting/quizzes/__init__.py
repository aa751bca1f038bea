"""Choosing the items of a quiz. Start at `composer.py`."""
