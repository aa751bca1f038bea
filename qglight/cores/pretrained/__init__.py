"""A Hugging Face sequence-to-sequence model as a core."""
