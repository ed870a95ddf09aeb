"""Both sides, each run on its own, and which of their tensors stand for each other."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from irviz import text
from irviz.debug.agreement import Link
from irviz.debug.by_value.allowance import Allowance
from irviz.debug.by_value.matches import ValueMatch, ValueMatches
from irviz.debug.by_value.unrounded import unrounded
from irviz.debug.by_value.whole_runs import WholeRun, computes
from irviz.debug.measures import measure
from irviz.debug.nodes import name_of
from irviz.debug.rounding import float_dtypes, unit, usual_error
from irviz.debug.tolerance import Tolerance
from irviz.ir import Constant, Expr, IRModule
from irviz.ir.errors import RunError
from irviz.runtime.errors import reported
from irviz.runtime.value import Failure, Value, is_tensor


class PairedRuns:
    """`links` has each of our tensors that has a counterpart, and `dtypes` each side's floats.

    If only our side is quantised, the `matches` are those of its `unrounded` run, if it has one.
    """

    def __init__(
        self,
        modules: tuple[IRModule, IRModule],
        inputs: tuple[Mapping[str, Value], Mapping[str, Value]],
        tolerance: Tolerance,
        progress: Callable[[float], None],
    ) -> None:
        def stage(start: float, share: float) -> None:
            progress(start + share / 4)

        progress(0)
        self.theirs, self.ours = theirs, ours = tuple(map(WholeRun, modules, inputs))
        self.ids = text.number(ours.module).ids
        _require_faithful(theirs, ours)
        self.dtypes = _computed_in(theirs), _computed_in(ours)
        allowance = Allowance(theirs, unit(self.dtypes[0] | self.dtypes[1]), partial(stage, 0.5))
        is_coarser = ours.quantised and not theirs.quantised
        self.unrounded = unrounded(ours, theirs) if is_coarser else None
        self.matches = ValueMatches(
            theirs, self.unrounded or ours, allowance, tolerance, partial(stage, 0.75)
        )
        self.links = dict(self.matches.of)
        for node in ours.quantised & self.links.keys() if self.unrounded else ():
            self.pair(node, self.links[node].link)

    def pair(self, node: Expr, link: Link) -> ValueMatch:
        """Link our `node`, as it really is, by a `link` that may be for its unrounded value."""
        if is_tensor(value := self.ours.values[node]):
            coding = link.coding and replace(link.coding, dtype=value.dtype)
            link = replace(link, dtype=value.dtype, coding=coding)
        self.links[node] = ValueMatch(link, self.matches.judged(link, value))
        return self.links[node]


def _computed_in(run: WholeRun) -> frozenset[str]:
    nodes = (node for node in run.data if computes(node) or isinstance(node, Constant))
    return float_dtypes(*(run.values[node] for node in nodes))


def _require_faithful(*runs: WholeRun) -> None:
    """A capture stands for the eager run only while it gives what that gave."""
    for run in runs:
        if run.capture is None or run.capture.body is not run.module["main"].body:
            continue
        for node, recorded in zip(run.outputs, run.capture.outputs, strict=True):
            if isinstance(value := run.values[node], Failure):
                raise reported(value, run.module)
            if measure(recorded, value).relative > usual_error(float_dtypes(value)):
                raise RunError(
                    f"the capture no longer gives the {name_of(node, 0)!r} that the model did: a "
                    "weight has changed since, or the model writes to a tensor unseen"
                )
