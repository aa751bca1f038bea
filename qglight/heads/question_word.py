"""Predicting the question word, against questions that ask for the wrong kind of thing."""

import torch
from torch import nn
from torch.nn import functional as F

from qglight.cores.base import Batch, Record, Sizes
from qglight.english.questions import QUESTION_WORDS, question_word
from qglight.heads.base import Head, HeadOutput


class QuestionWord(Head):
    """Predict the question word (who, when, how many...) from the sentence vector."""

    def build(self, sizes: Sizes) -> None:
        self.classifier = nn.Linear(sizes.sentence, len(QUESTION_WORDS))

    def forward(self, record: Record, batch: Batch) -> HeadOutput:
        logits = self.classifier(record.source.sentence)
        labels = [QUESTION_WORDS.index(question_word(example.question)) for example in batch.examples]
        wanted = torch.tensor(labels, device=logits.device)
        accuracy = (logits.argmax(dim=1) == wanted).float().mean()
        chance = wanted.bincount().max() / len(wanted)  # always guessing the commonest word
        return HeadOutput(F.cross_entropy(logits, wanted), {"accuracy": accuracy, "chance": chance})
