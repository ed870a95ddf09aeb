"""EliminateCommonSubexpr: merge calls of one op on the same operands and attributes.

Two scalar constants with the same bits count as one operand, and so do two tuples of the same
fields. In ONNX, where each node has its own copy of a shape or an index, any small constants do.
Random and unknown ops, ops without operands and calls of functions are never merged.
"""

from collections.abc import Callable, Hashable

from irviz.ir import Call, Constant, Expr, Function, Op, TensorType, Tuple, TupleGetItem
from irviz.ir.facts import can_know_elements
from irviz.ir.rewriting import transform
from irviz.ir.traversal import has_bodies
from irviz.passes.editing import for_each_function, is_onnx
from irviz.passes.evaluation import is_readable
from irviz.passes.manager import Pass, built_in


@built_in
def EliminateCommonSubexpr(fskip: Callable[[Expr], object] | None = None) -> Pass:
    """Compute each distinct call once. Calls for which `fskip` is true are left alone."""

    def merge(function: Function, module: object) -> Expr:
        first: dict[Hashable, Expr] = {}

        def visit(old: Expr, new: Expr) -> Expr:
            if isinstance(new, TupleGetItem):
                return first.setdefault((new.tuple_value, new.index), new)
            if not isinstance(new, Call) or not _is_repeatable(new):
                return new
            if fskip is not None and fskip(old):
                return new
            operands = [_identity(arg, is_onnx(new)) for arg in new.args]
            return first.setdefault((new.op, new.attrs, *operands), new)

        return transform(function, visit)

    return for_each_function("EliminateCommonSubexpr", 3, merge)


def _is_repeatable(call: Call) -> bool:
    is_pure = isinstance(call.op, Op) and call.op.is_known and not call.is_random
    return is_pure and bool(call.args) and not has_bodies(call)


def _identity(operand: Expr, small_by_value: bool) -> Hashable:
    def of_field(field: Expr) -> Hashable:
        if not (isinstance(field, Constant) and is_readable(field)):
            return field
        type_ = field.tensor.type
        is_scalar = isinstance(type_, TensorType) and type_.rank == 0
        by_value = is_scalar or (small_by_value and can_know_elements(type_))
        return field.tensor.digest if by_value else field

    return tuple(map(of_field, operand.fields)) if isinstance(operand, Tuple) else of_field(operand)
