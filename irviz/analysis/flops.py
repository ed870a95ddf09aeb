"""How many arithmetic operations a call of an op takes. A multiply and its add count as two."""

import math
import re
from collections.abc import Sequence

from irviz.analysis.families import family, plain_name
from irviz.ir import Attrs, Op

Sizes = tuple[int, ...]

_FREE_FAMILIES = ("control", "indexing", "layout")
_FREE_OPS = re.compile("^shape|size$|^constant|^(zeros|ones|full)|range$|^sequence|^optional")
# Softmax: maximum, subtraction, exponential, sum, division. A normalisation is much the same.
_STEPS_TO_NORMALISE = 5


def is_free(op: Op) -> bool:
    """Whether the op only moves, picks or makes up elements."""
    return family(op.name) in _FREE_FAMILIES or bool(_FREE_OPS.search(plain_name(op.name)))


def flops(op: Op, attrs: Attrs, operands: Sequence[Sizes], result: Sizes) -> int | None:
    """The count for these shapes, or None if the op has no formula or the call does not fit it."""
    try:
        return _count(op, attrs, operands, result) if op.is_known else None
    except (AttributeError, LookupError, TypeError, ValueError):
        # A malformed node can have a type all the same, declared by its file.
        return None


def _count(op: Op, attrs: Attrs, operands: Sequence[Sizes], result: Sizes) -> int | None:
    name, kind, produced = plain_name(op.name), family(op.name), math.prod(result)
    if kind == "linear":
        products = _products(name, attrs, operands, result)
        return None if products is None else 2 * products
    if name.startswith("batchnorm"):
        return 2 * produced
    if kind == "normalization" or "softmax" in name:
        return _STEPS_TO_NORMALISE * produced
    if kind == "reduction":
        window = attrs.get("kernel_shape") or attrs.get("pool_size")
        return produced * math.prod(window) if window else math.prod(operands[0])
    return None if kind == "other" else produced


def _products(name: str, attrs: Attrs, operands: Sequence[Sizes], result: Sizes) -> int | None:
    """The number of multiplications in a convolution, matrix product or recurrent layer."""
    data, produced = operands[0], math.prod(result)
    if "conv" in name:
        weight = operands[3 if name.startswith("qlinear") else 1]
        layout = attrs.get("kernel_layout")
        # Each element on one side meets all the weights of its channel.
        side, channel = (math.prod(data), "I") if "transpose" in name else (produced, "O")
        return side * math.prod(weight) // max(weight[layout.index(channel) if layout else 0], 1)
    if name in ("lstm", "gru", "rnn"):
        return data[0] * data[1] * (math.prod(operands[1]) + math.prod(operands[2]))
    if name == "attention":
        return None
    if name == "einsum":
        terms = attrs["equation"].replace(" ", "").partition("->")[0].split(",")
        if len(terms) != len(operands) or any("." in term for term in terms):
            return None
        pairs = zip(terms, operands, strict=True)
        return math.prod({k: n for t, s in pairs for k, n in zip(t, s, strict=True)}.values())
    return produced * data[-2 if attrs.get("transA") or attrs.get("transpose_a") else -1]
