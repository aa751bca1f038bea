"""Scores, diagnostics and significance."""
