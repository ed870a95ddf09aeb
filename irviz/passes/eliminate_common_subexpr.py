"""EliminateCommonSubexpr: merge calls of one op on the same operands and attributes.

Two scalar constants with the same bits count as one operand, and so do two tuples of the same
fields. In ONNX, where each node has its own copy of a shape or an index, any small constants do.
Random and unknown ops, ops without operands and calls of functions are never merged.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial

from irviz.ir import Call, Constant, Expr, Function, Op, TensorType, Tuple, TupleGetItem
from irviz.ir.facts import can_know_elements
from irviz.ir.rewriting import transform
from irviz.ir.traversal import has_bodies
from irviz.passes.editing import for_each_function, is_stored
from irviz.passes.evaluation import is_readable
from irviz.passes.manager import Pass, built_in


@built_in
def EliminateCommonSubexpr(fskip: Callable[[Expr], object] | None = None) -> Pass:
    """Compute each distinct call once. Calls for which `fskip` is true are left alone."""

    def merge(function: Function, module: object) -> Expr:
        # By what a node does, and then by its operands.
        first: defaultdict[Hashable, dict[Hashable, Expr]] = defaultdict(dict)

        def visit(old: Expr, new: Expr) -> Expr:
            if isinstance(new, TupleGetItem):
                return first[new.index].setdefault(new.tuple_value, new)
            if not isinstance(new, Call) or not _is_repeatable(new):
                return new
            if fskip is not None and fskip(old):
                return new
            return first[new.op, new.attrs].setdefault(_operands(new), new)

        return transform(function, visit)

    return for_each_function("EliminateCommonSubexpr", 3, merge)


def _is_repeatable(call: Call) -> bool:
    is_pure = isinstance(call.op, Op) and call.op.is_known and not call.is_random
    return is_pure and bool(call.args) and not has_bodies(call)


def _operands(call: Call) -> Hashable:
    """What the operands count as. Often that is the call's own tuple, which takes no memory."""
    for arg in call.args:
        if isinstance(arg, (Constant, Tuple)):
            break
    else:
        return call.args
    identity = partial(_identity, small_by_value=is_stored(call))
    return tuple(
        tuple(map(identity, arg.fields)) if isinstance(arg, Tuple) else identity(arg)
        for arg in call.args
    )


def _identity(operand: Expr, small_by_value: bool) -> Hashable:
    if not (isinstance(operand, Constant) and is_readable(operand)):
        return operand
    type_ = operand.tensor.type
    is_scalar = isinstance(type_, TensorType) and type_.rank == 0
    by_value = is_scalar or (small_by_value and can_know_elements(type_))
    return operand.tensor.digest if by_value else operand
