"""Follows a parting into the loops and branches at which it lies, to its line and its trip."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from irviz import text
from irviz.debug.agreement import Link
from irviz.debug.by_value.blamed import blamed
from irviz.debug.by_value.paired_runs import PairedRuns
from irviz.debug.by_value.parting import Parting, parting
from irviz.debug.by_value.suspects import suspects_in
from irviz.debug.by_value.unrolled import Unrolled, unrolled
from irviz.debug.by_value.whole_runs import WholeRun
from irviz.debug.divergence import Divergence
from irviz.debug.engine import among, evaluate
from irviz.debug.measures import is_inexact, measure
from irviz.debug.nodes import call_of, name_of
from irviz.debug.rounding import unit
from irviz.debug.tolerance import Tolerance
from irviz.ir import Expr, Trait
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.expr import traits_of
from irviz.ir.traversal import has_bodies
from irviz.runtime.places import Place
from irviz.runtime.value import Value


def innermost_blamed(
    runs: PairedRuns, wrong: Sequence[tuple[Expr, Expr]], tolerance: Tolerance
) -> Divergence:
    """The first on the way to the `wrong` outputs. Its reproducer holds the whole loop."""
    found = parting(runs.matches, wrong)
    first = outermost = blamed(runs, found, wrong[0])
    outer, places = runs, [dict[Expr, Place](), {}]
    while sides := _opened(runs, found, places):
        (theirs, ours), old = sides, runs
        inputs = runs.theirs.inputs, runs.ours.inputs
        runs = PairedRuns((theirs.module, ours.module), inputs, tolerance, lambda _: None)
        if not (_is_same(old.theirs, runs.theirs) and _is_same(old.ours, runs.ours)):
            break
        wrong = [(theirs.nodes[a], ours.nodes[b]) for a, b in wrong]
        if all(_is_rounding(runs, *pair) for pair in wrong):
            reason = f"rounding adds up in its body, and puts it off by {outermost.error}"
            return replace(outermost, kind="precision", reason=reason)
        runs.ids = {node: outer.ids.get(at.node, first.id) for node, at in ours.places.items()}
        found, places = parting(runs.matches, wrong), [theirs.places, ours.places]
        inner, suspects = blamed(runs, found, wrong[0]), suspects_in(runs.matches, found)
        place, other = ours.places[suspects.ours[0]], theirs.places[suspects.theirs[0]]
        # The explorer shows the two side by side, trip by trip.
        is_pair = (suspects.theirs[0], suspects.ours[0]) == (found.theirs[-1], found.ours[-1])
        is_pair &= found.is_confirmed and bool(other.calls) and other.trips == place.trips
        first = replace(
            inner,
            name=name_of(place.node, inner.id),
            _place=text.locate(place.node, outer.ours.module),
            _cuts=first._cuts,
            reference_id=text.number(outer.theirs.module).ids[other.node],
            inserted=tuple(sorted({*inner.inserted})),
            trips=place.trips,
            calls=place.calls,
            reference_place=other if is_pair else None,
        )
    if any(has_bodies(call_of(node)) for node in found.ours) and len({*map(unit, runs.dtypes)}) > 1:
        return replace(first, reason=f"{first.reason}; or else rounding adds up in a body")
    return first


def _opened(
    runs: PairedRuns, found: Parting, places: Sequence[Mapping[Expr, Place]]
) -> tuple[Unrolled, Unrolled] | None:
    """Both sides with the bodies at `found` written out, unless they take other paths."""
    calls = [set(filter(has_bodies, map(call_of, side))) for side in (found.theirs, found.ours)]
    if not all(calls):
        # With no path to hold it against, a branch may be the wrong one.
        suspects = suspects_in(runs.matches, found)
        likeliest = call_of(suspects.theirs[0]), call_of(suspects.ours[0])
        calls = [{c for c in s if Trait.LOOPS in traits_of(c) or c in likeliest} for s in calls]
    if not any(calls):
        return None
    theirs, ours = map(unrolled, (runs.theirs, runs.ours), calls, places)
    if theirs and ours and (theirs.path == ours.path or not all(calls)):
        return theirs, ours
    return None


def _is_same(before: WholeRun, after: WholeRun) -> bool:
    """A callback or a random op may not give the same once it is out of its loop."""
    pairs = zip(before.outputs, after.outputs, strict=False)
    return all(measure(before.values[a], after.values[b]).agrees for a, b in pairs)


def _is_rounding(runs: PairedRuns, theirs: Expr, ours: Expr) -> bool:
    """Whether noise explains the gap, or the wider side closes it by rounding as the other does.

    Noise misses a long sum that stops growing.
    """
    error = runs.matches.judged(Link(theirs), runs.ours.values[ours])
    if runs.matches.is_near(ours, Link(theirs), error):
        return True
    if unit(runs.dtypes[0]) == unit(runs.dtypes[1]):
        return False
    order = 1 if unit(runs.dtypes[0]) < unit(runs.dtypes[1]) else -1
    (wide, node), (narrow, other) = ((runs.theirs, theirs), (runs.ours, ours))[::order]
    dtype = numpy_dtype(max(runs.dtypes[::order][1], key=lambda name: unit([name])))

    def rounded(value: Value) -> Value:
        is_real = is_inexact(value) and value.dtype.kind != "c"
        return value.astype(dtype).astype(value.dtype) if is_real else value

    given = among({param: rounded(value) for param, value in wide.given.items()})
    with np.errstate(all="ignore"):
        (value,) = evaluate(
            wide.stepper, [node], given, lambda *a: rounded(wide.stepper.compute(*a))
        )
    return measure(value, narrow.values[other]).relative < error.relative / 4
