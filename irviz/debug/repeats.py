"""Tells the nodes that only repeat the reference's work, and so need no judging or no run."""

from __future__ import annotations

from collections.abc import Sequence

from irviz.debug.agreement import Agreement
from irviz.debug.engine import Run
from irviz.ir import Call, Constant, Expr, Op
from irviz.runtime.value import Value, is_tensor


def same_work(known: Agreement, node: Expr) -> Expr | None:
    """The reference's node that does what `node` does, to the counterparts of its operands."""
    reference, counterparts = known.reference, known.counterparts
    if not (isinstance(reference, Run) and isinstance(node, Call) and isinstance(node.op, Op)):
        return None
    for other in counterparts.candidates(node):
        operands = (*known.stepper.operands(node), *reference.stepper.operands(other))
        constants = (operand for operand in operands if isinstance(operand, Constant))
        is_fed = any(each in known.given or each in reference.given for each in constants)
        if is_fed or not counterparts.does_the_same(node, other):
            continue
        pairs = counterparts.operand_pairs(node, other)
        if all(new in known.agreed and known.agreed[new].is_plainly(old) for new, old in pairs):
            return other
    return None


def needs_no_run(known: Agreement, node: Expr, original: Expr, operands: Sequence[Value]) -> bool:
    """Whether a node that does the same work as `original` also does it in the same dtypes."""
    assert isinstance(node, Call) and isinstance(original, Call)
    reference = known.reference
    if node.attrs != original.attrs or node.is_random or not is_tensor(reference.value(original)):
        return False
    theirs = map(reference.value, reference.stepper.operands(original))
    return all(
        getattr(a, "dtype", None) == getattr(b, "dtype", None)
        for a, b in zip(theirs, operands, strict=True)
    )
