"""When a random op may take the reference's values in place of drawing its own."""

from collections.abc import Callable

from irviz.analysis.diffing.content import same_content
from irviz.debug.engine import Engine
from irviz.debug.tolerance import Tolerance, measure_all
from irviz.ir import Call, Expr, Op, TupleGetItem
from irviz.runtime.value import Value


def is_same_draw(
    node: Expr,
    original: Expr,
    reference: Engine,
    value_of: Callable[[Expr], Value],
    tolerance: Tolerance,
) -> bool:
    """Whether both nodes are random, or outputs of what is, and draw from one distribution."""
    if isinstance(node, TupleGetItem) and isinstance(original, TupleGetItem):
        if node.index != original.index:
            return False
        node, original = node.tuple_value, original.tuple_value
    if not (isinstance(node, Call) and isinstance(node.op, Op) and node.is_random):
        return False
    if not (isinstance(original, Call) and original.is_random):
        return False
    if original.op != node.op:
        return True  # Such as RandomNormal for RandomNormalLike: their attributes do not compare.
    operands = enumerate(zip(original.args, node.args, strict=False))
    return same_content(original, node) and all(
        measure_all(theirs, value_of(new), tolerance).agrees
        for position, (old, new) in operands
        if position not in node.op.shape_operands and (theirs := reference.value(old)) is not None
    )
