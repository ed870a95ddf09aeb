"""Judges one tensor that is not equal to its counterpart: is that rounding, or what else?"""

from __future__ import annotations

import math
from dataclasses import replace

from irviz.debug.agreement import Agreement, Link, Why
from irviz.debug.codes import is_quantised
from irviz.debug.engine import Run
from irviz.debug.measures import TensorError, is_inexact, same_shapes
from irviz.debug.regions import ExactRuns, Region, is_same_function, is_within_allowance
from irviz.debug.rounding import FLOAT32_UNIT, float_dtypes, unit, usual_error
from irviz.ir import Expr
from irviz.runtime.value import Value


def cause_of(
    known: Agreement,
    node: Expr,
    link: Link,
    value: Value,
    error: TensorError,
    *,
    is_same_work: bool = False,
) -> Why | None:
    """Why the `value` of `node` has this `error`, or None if it agrees all the same.

    `is_same_work` says that the two nodes differ in nothing but the width of their floats.
    """
    if error.agrees:
        return None
    theirs, ours = link.side_by_side(known.reference.value(link.counterpart), value)
    if not same_shapes(theirs, ours):
        return Why.LOGIC
    dtypes = known.dtypes.get(node, frozenset()) | float_dtypes(theirs, ours)
    if ruling := known.tolerance.ruling(theirs, ours, dtypes):
        return None
    is_rounding = is_same_work and error.relative <= usual_error(dtypes)
    if not is_rounding and (cause := _measured_cause(known, node, link, value, error, dtypes)):
        return cause
    if error.absolute == math.inf or not dtypes:  # Without floats, nothing rounds.
        return Why.OVERFLOW
    return None if ruling is None else Why.ROUNDING


def _measured_cause(
    known: Agreement,
    node: Expr,
    link: Link,
    value: Value,
    error: TensorError,
    dtypes: frozenset[str],
) -> Why | None:
    ours = known.our_region(node, rounded=False)
    # Two ways to round to a code may end one code apart.
    slack = 0.0 if is_inexact(value) or not is_quantised(node) else 1.0
    slack = link.coding.scale * 1.001 if link.coding else slack
    if isinstance(known.reference, Run):
        theirs = known.their_region(ours, link.counterpart)
        is_coded = link.coding or any(
            known.agreed[end].coding for end, _ in known.shared_ends(ours)
        )
        if bool(is_coded or _quantises(ours)) != _quantises(theirs):
            # Rounding to codes cannot do worse than to make all of a tensor zero.
            return Why.LOGIC if 1 < error.relative < math.inf else Why.QUANTISATION
        runs = ExactRuns(theirs, ours, known.shared_ends(ours), dtypes)
        is_same = is_same_function(runs, link.side_by_side, slack)
        earlier = {end for end, other in known.shared_ends(ours) if other is link.counterpart}
        if not is_same and earlier - known.given.keys() and error.relative <= usual_error(dtypes):
            # A step on the way may have come near enough to pass for the result, by chance.
            agreed = {each: held for each, held in known.agreed.items() if each not in earlier}
            return _measured_cause(replace(known, agreed=agreed), node, link, value, error, dtypes)
    else:
        dumped = link.as_ours(known.reference.value(link.counterpart), rounded=False)
        is_same = is_within_allowance(ours, dumped, dtypes, slack)
        if not is_same and error.absolute == math.inf and unit(dtypes) > FLOAT32_UNIT:
            return Why.OVERFLOW
    if is_same is None:  # An op runs in no wider type.
        is_same = error.relative <= usual_error(dtypes)
    return None if is_same else Why.LOGIC


def _quantises(region: Region) -> bool:
    return any(is_quantised(node) and not region.is_end(node) for node in region.nodes)
