"""From documents to question-answer pairs: reading passages, choosing answers, and keeping the good pairs."""
