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

    COMMUTATIVE: a pattern matches its two operands in either order.
    PRODUCT, QUOTIENT: a pattern of the two matches either bracketing, as of `a * b / c`.
    MOVES_ELEMENTS: each element of its result is one of its first operand's.
    ONLY_LAYOUT: its result holds each element of its first operand once, as a transpose's does.
    REARRANGES: both of those.
    CASTS: its result is its first operand in another dtype.
    QUANTISES: it turns floats into integers that stand for them, or back.
    ON_QUANTISED: it computes on such integers.
    IGNORES_MINUS_INF: an infinity in an operand says "leave this one out", as in a softmax.
    READS_SHAPE: its result is a shape or a size.
    LOOPS: it runs its body any number of times, and each is a trip.
    BRANCHES: its first operand says which body gives its result, as `then_branch` or `else_branch`.
    TAKES_NEW_SHAPE: its second operand is its result's shape, in which -1 stands for the rest.
    HAS_STATIC_FORM: it decomposes into one call that has its `static_operands` as attributes.
    TAKES_WEIGHTS: a function's parameter among its later operands is a weight.
    NO_ARITHMETIC: it costs no FLOPs, whatever its family and its shapes.
    SELECTS_BY_DATA: the size of its result depends on data, yet is in proportion to its operands'.
    LENGTHENS: an element of its result can take more room than any of its operands', as text can.
    SPREADS_ROUNDING: an FFT into its last axis but one: each element rounds as the largest does.
    FLUSHES_SUBNORMALS: it takes a subnormal float for 0 in its own framework too, as it does here.
    """

    NONE = 0
    COMMUTATIVE = auto()
    MOVES_ELEMENTS = auto()
    ONLY_LAYOUT = auto()
    CASTS = auto()
    QUANTISES = auto()
    IGNORES_MINUS_INF = auto()
    READS_SHAPE = auto()
    LOOPS = auto()
    BRANCHES = auto()
    TAKES_NEW_SHAPE = auto()
    HAS_STATIC_FORM = auto()
    TAKES_WEIGHTS = auto()
    NO_ARITHMETIC = auto()
    SELECTS_BY_DATA = auto()
    LENGTHENS = auto()
    ON_QUANTISED = auto()
    PRODUCT = auto()
    QUOTIENT = auto()
    SPREADS_ROUNDING = auto()
    FLUSHES_SUBNORMALS = auto()
    REARRANGES = MOVES_ELEMENTS | ONLY_LAYOUT
