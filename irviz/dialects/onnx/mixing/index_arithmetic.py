"""Finds the floats that only serve to work out sizes and indices."""

from collections.abc import Callable

from irviz.ir import Call, Constant, Expr, TensorType, Trait, Type
from irviz.ir.dtypes import is_float, is_integer
from irviz.ir.expr import traits_of

# A larger constant is a weight.
_MOST_FACTORS = 8


def index_arithmetic(order: list[Expr], type_of: Callable[[Expr], Type]) -> set[Expr]:
    """The nodes of a graph that lead from integers, by way of floats, back to integers.

    T5 finds its position buckets so. A rounding there picks another index, at lengths that no feed
    need have, and runtimes round differently.
    """

    def dtype(node: Expr) -> str:
        type_ = type_of(node)
        return type_.dtype if isinstance(type_, TensorType) else "float32"

    plain: set[Expr] = set()
    for node in order:
        is_factor = isinstance(node, Constant) and node.array.size <= _MOST_FACTORS
        is_derived = isinstance(node, Call) and plain.issuperset(node.args)
        if is_factor or is_derived or not is_float(dtype(node)):
            plain.add(node)
    found: set[Expr] = set()
    for node in reversed(order):
        is_end = Trait.CASTS in traits_of(node) and is_integer(dtype(node))
        if isinstance(node, Call) and (is_end or node in found) and plain.issuperset(node.args):
            found.update([node], (arg for arg in node.args if is_float(dtype(arg))))
    return found
