"""Limits on inferred types. A few lines that each double a type would otherwise never be typed."""

from irviz.ir import FuncType, TensorType, Type
from irviz.ir.errors import TypeRuleError
from irviz.ir.types import MAX_RANK, parts_of
from irviz.text.tokens import MAX_NESTING

MAX_INNER_PARTS = 65_536
MAX_DIMENSION_BITS = 128


def check_size(type_: Type) -> None:
    """Raise for a type that is past a limit. The tensors inside a tuple were checked before."""
    if type(type_) is TensorType:
        shape = type_.known_shape or ()
        if len(shape) > MAX_RANK:
            raise TypeRuleError(f"it has {len(shape):,} dimensions, and the limit is {MAX_RANK}")
        for dim in shape:
            if type(dim) is int and dim.bit_length() > MAX_DIMENSION_BITS:
                raise TypeRuleError(f"it has a dimension past the limit of 2**{MAX_DIMENSION_BITS}")
        return
    level = list(parts_of(type_)) if isinstance(type_, FuncType) else [type_]
    depth = inner_parts = 0
    while level := [part for each in level for part in parts_of(each)]:
        depth += 1
        if depth > MAX_NESTING:
            raise TypeRuleError(f"its type nests more than {MAX_NESTING} deep, which is the limit")
        inner_parts += sum(len(parts_of(each)) for each in level)
        if inner_parts > MAX_INNER_PARTS:
            raise TypeRuleError(f"its type has over {MAX_INNER_PARTS:,} nested parts, the limit")
