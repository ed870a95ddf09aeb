"""What the core may know of an op. It is declared with the op, and never read from its name."""

from enum import Flag, StrEnum, auto


class Family(StrEnum):
    """The kind of work that an op does, which gives it its colour."""

    LINEAR = auto()
    NORMALIZATION = auto()
    ACTIVATION = auto()
    REDUCTION = auto()
    QUANTIZATION = auto()
    INDEXING = auto()
    LAYOUT = auto()
    CONTROL = auto()
    ELEMENTWISE = auto()
    OTHER = auto()


class Trait(Flag):
    """What is true of every call of an op. Combine them with `|`.

    COMMUTATIVE: its two operands may trade places.
    MOVES_ELEMENTS: each element of its result is one of its first operand's.
    ONLY_LAYOUT: its result holds each element of its first operand once, as a transpose's does.
    CASTS: its result is its first operand in another dtype.
    QUANTISES: it turns floats into integers that stand for them, or back.
    IGNORES_MINUS_INF: an infinity in an operand says "leave this one out", as in a softmax.
    READS_SHAPE: its result is a shape or a size.
    TAKES_WEIGHTS: a function's parameter among its later operands is a weight.
    """

    NONE = 0
    COMMUTATIVE = auto()
    MOVES_ELEMENTS = auto()
    ONLY_LAYOUT = auto()
    CASTS = auto()
    QUANTISES = auto()
    IGNORES_MINUS_INF = auto()
    READS_SHAPE = auto()
    TAKES_WEIGHTS = auto()
