"""Authors: passages in, questions out. What an author writes is checked by the stages that follow it."""
