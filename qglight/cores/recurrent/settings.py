"""The recurrent core's settings. They name parts from closed lists, and are stored with a model."""

from dataclasses import dataclass
from typing import Literal

from qglight.errors import require

Feature = Literal["answer", "distance", "sentence", "pos", "entity", "case"]


@dataclass(frozen=True)
class Words:
    """The vocabulary and its embeddings.

    Args:
        vectors: A spaCy pipeline with word vectors, or a GloVe text file. Null trains embeddings from scratch.
        size: The width of an embedding. Vectors bring their own.
        written: Words that can be written without copying. Their embeddings are trained.
        known: Words that can be read. Those beyond the written ones keep their pretrained vectors.
        dropout: The share of source words read as unknown in training, to prepare for unseen words.
    """

    vectors: str | None = None
    size: int = 300
    written: int = 20_000
    known: int = 50_000
    dropout: float = 0.0

    def __post_init__(self) -> None:
        require(self.size >= 1 and self.written >= 5, "words.size must be at least 1, and words.written 5")
        require(0 <= self.dropout < 1, "words.dropout must be from 0 up to 1")


@dataclass(frozen=True)
class Encoder:
    """The encoder.

    Args:
        features: What is embedded beside each word. "answer" is B/I/O, "distance" the signed distance to the
            answer, and "sentence" whether the token is before, in or after the answer's sentence.
        feature_size: The width of each feature's embedding.
        layers: Bidirectional layers.
        self_attention: Add the gated self-attention of Zhao et al. (2018).
    """

    features: tuple[Feature, ...] = ("answer", "pos", "entity", "case")
    feature_size: int = 16
    layers: int = 1
    self_attention: bool = False

    def __post_init__(self) -> None:
        require({"answer", "distance"} & set(self.features), "encoder.features needs answer or distance")
        require(
            min(self.layers, self.feature_size) >= 1, "encoder.layers and feature_size must be at least 1"
        )


@dataclass(frozen=True)
class Decoder:
    """The decoder.

    Args:
        first_state: Gated fusion, the encoder's last state, or a projection of its last backward state.
        attention: How a decoder state scores a source state.
        attention_size: The width of additive attention.
        feeding: What the decoder reads beside the last word: the last attention context, the source states
            where that word stands, those where it was likely copied from, or nothing. Only "context" makes
            training go step by step.
        layers: A second layer reads the first one's state and context, and attends again.
    """

    first_state: Literal["fusion", "last", "backward"] = "fusion"
    attention: Literal["additive", "bilinear"] = "additive"
    attention_size: int = 256
    feeding: Literal["context", "copied", "trail", "nothing"] = "context"
    layers: int = 1

    def __post_init__(self) -> None:
        require(self.attention_size >= 1, "decoder.attention_size must be at least 1")
        require(self.layers in (1, 2), "decoder.layers must be 1 or 2")


@dataclass(frozen=True)
class Output:
    """The output layer.

    Args:
        kind: How writing and copying are mixed.
        readout: The hidden layer before the vocabulary: tanh of [state; context], or maxout of those and the
            last word.
        size: The readout's width. By default, and always if tied or lexical, that of the word embeddings.
        tied: Score the vocabulary with the word embeddings instead of a matrix of its own.
        label_smoothing: The share of the loss that pulls the vocabulary's distribution towards uniform.
        lexical: Add source words' own embeddings to the readout, so that it can write "open" for "opened".
    """

    kind: Literal["pointer", "supervised_switch", "answer_focused", "maxout_pointer"] = "pointer"
    readout: Literal["tanh", "maxout"] = "tanh"
    size: int | None = None
    tied: bool = False
    label_smoothing: float = 0.0
    lexical: bool = False

    def __post_init__(self) -> None:
        require(
            self.size is None or (self.size >= 1 and not (self.tied or self.lexical)),
            "output.size must be positive, or null if tied or lexical",
        )
        require(0 <= self.label_smoothing < 1, "output.label_smoothing must be from 0 up to 1")


@dataclass(frozen=True)
class Architecture:
    """The arguments of `Recurrent`, together."""

    size: int = 512
    cell: Literal["lstm", "gru"] = "lstm"
    dropout: float = 0.3
    words: Words = Words()
    encoder: Encoder = Encoder()
    decoder: Decoder = Decoder()
    output: Output = Output()

    def __post_init__(self) -> None:
        require(
            self.size >= 2 and self.size % 2 == 0, "the core's size must be even: each direction has half"
        )
        require(0 <= self.dropout < 1, "the core's dropout must be from 0 up to 1")
