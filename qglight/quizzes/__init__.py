"""Quizzes: questions and blanks with wrong options, and the files that carry them."""
