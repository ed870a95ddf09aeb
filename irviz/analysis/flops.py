"""How many arithmetic operations a call of an op takes. A multiply and its add count as two."""

from collections.abc import Sequence
from typing import Any

from irviz.ir import Attrs, Family, Op, Trait, Type
from irviz.ir.types import tensor_types_in

_FREE_FAMILIES = (Family.CONTROL, Family.INDEXING, Family.LAYOUT)
_ONE_STEP_FAMILIES = (Family.ACTIVATION, Family.ELEMENTWISE, Family.QUANTIZATION)


def is_free(op: Op) -> bool:
    """Whether the op only moves, picks or makes up elements."""
    is_free_family = op.family in _FREE_FAMILIES and op.flops is None
    return is_free_family or bool(op.traits & (Trait.NO_ARITHMETIC | Trait.READS_SHAPE))


def count(op: Op, attrs: Attrs, operands: Sequence[Type], result: Type) -> int | None:
    """The count for these static types, or None if there is no formula that fits the call."""
    try:
        if op.flops is not None:
            return None if (n := op.flops(*operands, result=result, **attrs)) is None else int(n)
        if op.family is Family.REDUCTION:
            return size(operands[0])
        if op.family is Family.NORMALIZATION:
            return to_normalise(result=result)
        return size(result) if op.family in _ONE_STEP_FAMILIES else None
    except Exception:  # A malformed node can have a type all the same, declared by its file.
        return None


def size(type_: Type) -> int:
    """The number of elements in a tensor, or in the first of a tuple."""
    return int(next(iter(tensor_types_in(type_))).size)


def to_normalise(*_: Type, result: Type, **__: Any) -> int:
    """A softmax takes five steps for each element, and a normalisation much the same."""
    return 5 * size(result)
