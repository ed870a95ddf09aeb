"""What outputs that agree do not vouch for, a sentence each."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from irviz.debug.by_value.matches import is_telling
from irviz.debug.by_value.paired_runs import PairedRuns
from irviz.debug.by_value.whole_runs import WholeRun, computes
from irviz.debug.measures import is_inexact
from irviz.ir import Expr, post_order
from irviz.ir.traversal import has_bodies
from irviz.ir.wording import listed
from irviz.runtime.inputs import input_names

# Past this, the verdict says how large a fault could pass for rounding.
_WIDE_ALLOWANCE = 0.02


def in_runs(runs: PairedRuns) -> Iterator[str]:
    """Whatever the outputs are."""
    if any(map(has_bodies, runs.ours.order + runs.theirs.order)):
        yield "Branches and loop bodies were checked only by their results."
    for run in (runs.theirs, runs.ours):
        yield from run.capture.caveats if run.capture else ()


def in_inputs(
    runs: PairedRuns, outputs: Sequence[tuple[Expr, Expr]], names: Mapping[str, str]
) -> Iterator[str]:
    """An input that only the capture reads. `names` has the capture's for the other side's."""
    sides = [(runs.theirs, [a for a, _ in outputs]), (runs.ours, [b for _, b in outputs])]
    sides = sides if runs.theirs.capture else sides[::-1]
    (own, other), record = (_inputs_behind(*side) for side in sides), sides[0][0].capture
    # A leaf in a tree may be a weight, which an export is meant to hold.
    own = [name for name in own if "." not in name or (record and record.holds_weights)]
    if unread := [name for name in own if name not in map(names.get, other)]:
        yield (
            f"The model reads {listed(map(repr, unread))} and the other side does not, so they may "
            "differ on other values of that: tracing may have baked it in."
        )


def in_output(runs: PairedRuns, name: str, node: Expr, *, is_measured: bool) -> Iterator[str]:
    """For our output `node`, which agrees, by an allowance that `is_measured` or was given."""
    match, value = runs.links[node], runs.ours.values[node]
    allowed = runs.matches.allowance.relative(match.link.counterpart)
    if is_measured and match.error.absolute and allowed > _WIDE_ALLOWANCE:
        yield (
            f"Rounding alone may move {name!r} by {allowed:.2g} of its norm, so a smaller "
            "fault would not show."
        )
    if is_inexact(value) and 0 < (count := (value != value).sum()) < value.size:
        yield f"On both sides, {count} of the {value.size} elements of {name!r} are NaN."
    if alone := _alone_behind(runs, node):
        yield (
            f"The output {name!r} agrees, but keeps little of floats that pair with nothing, "
            f"and may hide a fault: {listed(f'%{runs.ids[each]}' for each in alone)}."
        )


def in_quantised(runs: PairedRuns, outputs: list[Expr]) -> Iterator[str]:
    """For `outputs` whose error is put down to quantisation."""
    if (run := runs.unrounded) is None:
        yield "A fault no larger than the error of quantisation would not show."
        return
    spread = max(map(runs.matches.limit, outputs))
    if any(not runs.matches.is_recognisable(node) for node in outputs):
        yield "The codes are too coarse to tell a fault from quantisation."
    else:
        yield f"A fault that moves the outputs by under {spread:.2g} of their norm would not show."
    if names := [repr(each.resembles) for each in run.weights.values() if each.resembles]:
        yield (
            f"The codes for {listed(names)} are further off than rounding puts them: they are "
            "stale, or the quantiser has adjusted them or scaled them in blocks."
        )


def _inputs_behind(run: WholeRun, outputs: Sequence[Expr]) -> list[str]:
    read, params = set(post_order(outputs, children=run.read)), run.module["main"].params
    return [name for name, node in zip(input_names(params), params, strict=True) if node in read]


def _alone_behind(runs: PairedRuns, output: Expr) -> list[Expr]:
    """The last telling floats with no match, if an argmax, a sign or a saturation follows them."""
    ours = runs.ours

    def is_rich(node: Expr) -> bool:
        value = ours.values[node]
        is_float = node in ours.data and is_inexact(value) and is_telling(value)
        return is_float and bool((value != np.rint(value)).any())

    behind = post_order(output, children=lambda node: () if is_rich(node) else ours.read(node))
    return [n for n in behind if computes(n) and n not in runs.links and is_rich(n)]
