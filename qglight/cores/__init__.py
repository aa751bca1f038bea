"""Sequence-to-sequence cores. A core knows no head."""
