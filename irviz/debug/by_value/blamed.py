"""Puts a parting into words, as a `Divergence`."""

from functools import partial

import numpy as np

from irviz import text
from irviz.analysis.diffing.content import kind as op_of
from irviz.debug.agreement import Link
from irviz.debug.by_value import cuts
from irviz.debug.by_value.matches import RECOGNISABLE
from irviz.debug.by_value.paired_runs import PairedRuns
from irviz.debug.by_value.parting import Parting
from irviz.debug.by_value.suspects import suspects_in
from irviz.debug.codes import is_quantised
from irviz.debug.divergence import Divergence, Kind
from irviz.debug.measures import INCOMPARABLE, TensorError, is_inexact, measure, same_shapes
from irviz.debug.nodes import name_of, source_of
from irviz.ir import Expr
from irviz.runtime.value import Failure, Value, is_tensor, type_of

_BAKED = "as when tracing bakes in a size"


def blamed(
    runs: PairedRuns, found: Parting, output: tuple[Expr, Expr], link: Link | None = None
) -> Divergence:
    """The divergence that spoils `output`. With `link`, its last pair is a match all the same."""
    matches, ids, end = runs.matches, runs.ids, found.ours[-1]
    value = (runs.ours if link else matches.ours).values[end]
    link = link or matches.link(end, found.theirs[-1])
    suspects = suspects_in(matches, found)
    node, counterpart = suspects.ours[0], suspects.theirs[0]
    sides, error = (runs.theirs.values[link.counterpart], value), INCOMPARABLE
    if found.is_confirmed and all(map(is_tensor, sides)):
        error = measure(*(sides := link.side_by_side(*sides)))
        link = runs.pair(end, link).link
    kind, reason = _how(runs, found, node, sides, error)
    if kind == "logic" and (suspects.why or _BAKED not in reason):
        reason += f"; {suspects.why or 'an op or one of its attributes differs'}"
    lines = [source_of(each) for each in (suspects.ours if runs.ours.capture else suspects.theirs)]
    source = lines[0] or source_of(node, counterpart)
    others = [*dict.fromkeys(line.place for line in lines if line and line != source)]
    if others and not suspects.why:
        reason += f"; the other side has no tensor for {'; '.join(others[:3])} either"
    smallest = [partial(cuts.smallest, runs, link, end)] if found.is_confirmed else []
    return Divergence(
        ids[node],
        name_of(node, ids[node]),
        reason,
        text.locate(node, runs.ours.module),
        [*smallest, partial(cuts.whole, runs, *output)],
        text.number(runs.theirs.module).ids[counterpart],
        error,
        inserted=tuple(sorted(ids[n] for n in suspects.ours if n not in runs.links)),
        kind=kind,
        source=source,
    )


def _how(
    runs: PairedRuns, found: Parting, node: Expr, sides: tuple[Value, Value], error: TensorError
) -> tuple[Kind, str]:
    end = found.ours[-1]
    for run, nodes in ((runs.ours, found.ours), (runs.theirs, found.theirs)):
        subject = "it" if run is runs.ours else "the reference"
        for value in (run.values[each] for each in nodes):
            if isinstance(value, Failure):
                return "logic", f"{subject} cannot be computed, {_BAKED}: {value.error}"
            if _overflows(value):
                return "precision", f"{subject} overflows in {value.dtype.name}"
    if not found.is_confirmed:
        return "logic", "no tensor agrees from here on, so the fault may be a little later"
    subject = "it" if node is end else f"after it, %{runs.ids[end]} {op_of(end)}"
    if not same_shapes(*sides):
        return "logic", f"{subject} is {type_of(sides[1])}, against {type_of(sides[0])}, {_BAKED}"
    if error.absolute == np.inf:
        return "logic", f"{subject} has a NaN or Inf on one side only"
    if runs.unrounded and end in runs.ours.quantised:
        return "logic", f"{subject} is off by {error} even without rounding to codes"
    if error.relative < RECOGNISABLE and any(map(is_quantised, found.ours + found.theirs)):
        return "precision", f"{subject} is off by {error}, which quantisation may explain"
    return "logic", f"{subject} is off by {error}"


def _overflows(value: Value) -> bool:
    is_narrow = is_inexact(value) and value.itemsize < 4
    return is_narrow and bool(((value != value) | (value == np.inf)).any())
