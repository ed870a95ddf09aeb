"""Finds the node behind a fault in a dump whose tensors have other names than the model's.

Values stop agreeing at the fault, so no value pairs the tensors after it. They are tried by shape
and order instead: a dumped tensor takes a node's place, and is right if agreement resumes.
"""

from __future__ import annotations

from itertools import islice

from irviz.debug.agreement import Agreement, Difference, Link, Why
from irviz.debug.blame import Fault
from irviz.debug.engine import Dump, stream
from irviz.debug.measures import is_inexact, measure
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.ir import Array, Expr
from irviz.runtime.cache import ABSENT
from irviz.runtime.value import Value, is_tensor

_MOST_NODES, _MOST_TENSORS, _MOST_STEPS = 32, 4, 32


def fault_among_unnamed(known: Agreement, end: Expr) -> Fault | None:
    """The first node before `end` that one of the dump's unpaired tensors proves wrong."""
    dump = known.reference
    assert isinstance(dump, Dump)
    spare = {node: t for node, t in dump.unnamed.items() if node not in known.claimed}
    region = known.our_region(end)
    if not spare or region.is_end(end):
        return None
    values = stream(known.stepper, [end], lambda n: region.leaves.get(n, ABSENT))
    for node, value in islice(((n, v) for n, v in values if is_inexact(v)), _MOST_NODES):
        if node is end or node in known.differences:
            break
        alike = (each for each, tensor in spare.items() if tensor.shape == value.shape)
        for other in islice(alike, _MOST_TENSORS):
            if _resumes(known, end, node, spare[other].astype(value.dtype), spare, other):
                error = measure(spare[other], value)
                difference = Difference(Link(other, value.dtype), error, Why.LOGIC)
                known.differences[node] = difference
                known.claimed.add(other)
                suspects = [each for each in known.our_region(node).calls if each is not node]
                return Fault(known, node, difference, node, suspects)
    return None


def _resumes(
    known: Agreement, end: Expr, node: Expr, tensor: Array, spare: dict[Expr, Value], used: Expr
) -> bool:
    leaves, after = {**known.our_region(end).leaves, node: tensor}, {node}
    for each, value in stream(known.stepper, [end], lambda n: leaves.get(n, ABSENT)):
        if after.isdisjoint(known.stepper.operands(each)):
            continue
        after.add(each)
        others = [known.reference.value(each), *(t for n, t in spare.items() if n is not used)]
        usual = usual_error(float_dtypes(value, spare[used]))
        is_new = is_inexact(value) and measure(tensor, value).relative > usual
        if is_new and any(is_tensor(t) and measure(t, value).relative <= usual for t in others):
            return True
        if len(after) > _MOST_STEPS:
            break
    return False
