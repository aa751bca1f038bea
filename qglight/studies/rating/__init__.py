"""Blind rating: a shuffled sheet of several systems' questions, and the tally of its labels."""
