"""The verdict on one set of inputs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from irviz import text
from irviz.analysis.diffing.content import kind as op_of
from irviz.debug.agreement import Link
from irviz.debug.by_value import cuts, ports
from irviz.debug.by_value.allowance import Allowance
from irviz.debug.by_value.matches import RECOGNISABLE, ValueMatch, ValueMatches, is_telling
from irviz.debug.by_value.parting import Parting, parting, parting_at, passed_over
from irviz.debug.by_value.suspects import suspects_in
from irviz.debug.by_value.whole_runs import WholeRun, computes
from irviz.debug.codes import is_quantised
from irviz.debug.divergence import Divergence, Kind
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.measures import INCOMPARABLE, TensorError, is_inexact, measure, same_shapes
from irviz.debug.nodes import name_of, source_of
from irviz.debug.progress import Progress
from irviz.debug.rounding import FLOAT32_UNIT, float_dtypes, unit, usual_error
from irviz.debug.tolerance import Tolerance
from irviz.debug.walk import is_gap
from irviz.ir import Constant, Expr, IRModule, post_order
from irviz.ir.errors import RunError
from irviz.ir.traversal import has_bodies
from irviz.ir.wording import listed
from irviz.runtime.errors import reported
from irviz.runtime.value import Failure, Value, is_tensor, type_of

# Past this, the verdict says how large a fault could pass for rounding.
_WIDE_ALLOWANCE = 0.02
_STEPS = 1000


class ValueTrial:
    """Both sides run on their own. `links` has each of our tensors that has a counterpart."""

    def __init__(
        self,
        modules: tuple[IRModule, IRModule],
        inputs: tuple[Mapping[str, Value], Mapping[str, Value]],
        tolerance: Tolerance,
        progress: Progress,
    ) -> None:
        def stage(start: float, share: float) -> None:
            progress(round((start + share / 4) * _STEPS), _STEPS)

        progress(0, _STEPS)
        self.theirs, self.ours = theirs, ours = tuple(map(WholeRun, modules, inputs))
        self._ids = text.number(ours.module).ids
        _require_faithful(theirs, ours)
        dtypes = [_computed_in(run) for run in (theirs, ours)]
        self._unit = unit(dtypes[0] | dtypes[1])
        allowance = Allowance(theirs, self._unit, partial(stage, 0.5))
        self.matches = ValueMatches(theirs, ours, allowance, tolerance, partial(stage, 0.75))
        self.links = dict(self.matches.of)
        self._ports = ports.paired_outputs(self.matches)
        self.output_pairs, self.vacuous = self._ports.pairs, dict[str, bool]()
        self.notes, self.unchecked = self._ports.notes, list[str]()
        if narrow := sorted(name for name in dtypes[0] ^ dtypes[1] if unit([name]) > FLOAT32_UNIT):
            self.notes.append(f"Only one side computes in {listed(narrow)}.")
        self.outputs = [self._checked(*pair, tolerance) for pair in self.output_pairs]
        if any(map(has_bodies, ours.order + theirs.order)):
            self.unchecked.append("Branches and loop bodies were checked only by their results.")
        self.first = self._first()
        reads = (read for run in (theirs, ours) if run.capture for read in run.capture.reads)
        if self.first is None and (places := [*dict.fromkeys(read.place for read in reads)]):
            self.notes.append(
                f"Python reads a tensor at {listed(places)}, so other inputs may take a path "
                "that was not checked."
            )

    def _checked(self, theirs: Expr, ours: Expr, tolerance: Tolerance) -> OutputCheck:
        number = self._ids[ours]
        name, value = name_of(ours, number), self.ours.values[ours]
        for run, node in ((self.theirs, theirs), (self.ours, ours)):
            if isinstance(failure := run.values[node], Failure) and is_gap(failure):
                return OutputCheck(name, number, None, str(reported(failure, run.module)))
        if isinstance(value, Failure) or isinstance(self.theirs.values[theirs], Failure):
            return OutputCheck(name, number, INCOMPARABLE)
        link = Link(theirs, getattr(value, "dtype", None))
        self.links[ours] = ValueMatch(link, error := self.matches.judged(link, value))
        allowed = self.matches.allowance.relative(theirs)
        if error.agrees and is_tensor(value) and (value != value).all():
            self.vacuous[name] = bool(value.size)
        elif (
            error.agrees and error.absolute and allowed > _WIDE_ALLOWANCE and not tolerance.is_given
        ):
            self.unchecked.append(
                f"Rounding alone may move {name!r} by {allowed:.2g} of its norm, so a smaller "
                "fault would not show."
            )
        if error.agrees and (alone := self._alone_behind(ours)):
            self.unchecked.append(
                f"The output {name!r} agrees, but is rounded from floats that pair with nothing, "
                f"and may hide a fault: {listed(f'%{self._ids[node]}' for node in alone)}."
            )
        return OutputCheck(name, number, error)

    def _alone_behind(self, output: Expr) -> list[Expr]:
        """The last floats before an output of integers, as of an argmax, that have no match."""
        ours = self.ours
        floats = {node for node in ours.data if is_inexact(ours.values[node])}
        behind = post_order(output, children=lambda node: () if node in floats else ours.read(node))
        return [n for n in behind if n in floats and n.children and n not in self.links]

    def _first(self) -> Divergence | None:
        checks = list(zip(self.output_pairs, self.outputs, strict=True))
        differing = [pair for pair, check in checks if check.error and not check.error.agrees]
        wrong = [(a, b) for a, b in differing if not self._is_near(a, b)]
        misfit = "".join(ports.misfit(run.module, run.inputs) for run in (self.theirs, self.ours))
        for node, reason in self._ports.breaks:
            return self.at_output(node, "interface", reason)
        if differing and (pair := passed_over(self.matches)):
            return self._blamed(parting(self.matches, [pair]), differing[0])
        if wrong:
            first = self._blamed(parting(self.matches, wrong), wrong[0])
            return replace(first, reason=f"{first.reason}; {misfit}") if misfit else first
        if misfit:
            return self.at_output(self.ours.outputs[0], "interface", misfit)
        if differing:
            return self._first_loss(differing[0])
        gaps = ((pair[1], check.problem) for pair, check in checks if check.error is None)
        return next((self.at_output(node, "unchecked", problem) for node, problem in gaps), None)

    def _is_near(self, theirs: Expr, ours: Expr) -> bool:
        link, value = Link(theirs), self.matches.ours.values[ours]
        return self.matches.is_near(ours, link, self.matches.judged(link, value))

    def _first_loss(self, output: tuple[Expr, Expr]) -> Divergence:
        """Where a tensor is first further off than rounding, though it is still the same one."""
        path = self.ours.region([output[1]], ())
        lossy = (n for n in path if n in self.links and not self.links[n].error.agrees)
        node = next((n for n in lossy if is_telling(self.ours.values[n])), output[1])
        found = parting_at(self.matches, self.links[node].link.counterpart, node)
        is_coarse = bool(self.ours.quantised or self.theirs.quantised)
        if is_coarse:
            self.unchecked.append(
                "A fault no larger than the error of quantisation would not show."
            )
        cause = "quantisation" if is_coarse else "rounding"
        first = self._blamed(found, output, self.links[node].link)
        return replace(first, kind="precision", reason=f"{cause} puts it off by {first.error}")

    def _blamed(
        self, found: Parting, output: tuple[Expr, Expr], link: Link | None = None
    ) -> Divergence:
        values = (self.ours if link else self.matches.ours).values
        end, link = found.ours[-1], link or Link(found.theirs[-1])
        suspects = suspects_in(self.matches, found)
        node, counterpart, value = suspects.ours[0], suspects.theirs[0], values[end]
        sides = self.theirs.values[link.counterpart], value
        error = INCOMPARABLE
        if found.is_confirmed and all(map(is_tensor, sides)):
            error = measure(*(sides := link.side_by_side(*sides)))
            self.links[end] = ValueMatch(link, error)
        kind, reason = self._how(found, node, sides, error)
        if kind == "logic":
            reason += f"; {suspects.why or 'an op or one of its attributes differs'}"
        lines = [
            source_of(each) for each in (suspects.ours if self.ours.capture else suspects.theirs)
        ]
        source = lines[0] or source_of(node, counterpart)
        others = [*dict.fromkeys(line.place for line in lines if line and line != source)]
        if others and not suspects.why:
            reason += f"; the other side has no tensor for {'; '.join(others[:3])} either"
        smallest = [partial(cuts.smallest, self.matches, link, end)] if found.is_confirmed else []
        return Divergence(
            self._ids[node],
            name_of(node, self._ids[node]),
            reason,
            text.locate(node, self.ours.module),
            [*smallest, partial(cuts.whole, self.matches, *output)],
            text.number(self.theirs.module).ids[counterpart],
            error,
            inserted=tuple(sorted(self._ids[n] for n in suspects.ours if n not in self.links)),
            kind=kind,
            source=source,
        )

    def _how(
        self, found: Parting, node: Expr, sides: tuple[Value, Value], error: TensorError
    ) -> tuple[Kind, str]:
        end, baked = found.ours[-1], "as when tracing bakes in a size"
        for run, nodes in ((self.ours, found.ours), (self.theirs, found.theirs)):
            subject = "it" if run is self.ours else "the reference"
            for value in (run.values[each] for each in nodes):
                if isinstance(value, Failure):
                    return "logic", f"{subject} cannot be computed, {baked}: {value.error}"
                if _overflows(value):
                    return "precision", f"{subject} overflows in {value.dtype.name}"
        if not found.is_confirmed:
            return "logic", "no tensor agrees from here on, so the fault may be a little later"
        subject = "it" if node is end else f"after it, %{self._ids[end]} {op_of(end)}"
        if not same_shapes(*sides):
            return (
                "logic",
                f"{subject} is {type_of(sides[1])}, against {type_of(sides[0])}, {baked}",
            )
        if error.absolute == np.inf:
            return "logic", f"{subject} has a NaN or Inf on one side only"
        if error.relative < RECOGNISABLE and any(map(is_quantised, found.ours + found.theirs)):
            return "precision", f"{subject} is off by {error}, which quantisation may explain"
        return "logic", f"{subject} is off by {error}"

    def at_output(self, node: Expr, kind: Kind, reason: str) -> Divergence:
        """A divergence that is about our output `node`, not about how it is computed."""
        number = self._ids[node]
        name = name_of(node, number)
        return Divergence(
            number, name, reason, f"the output {name!r}", (), number, INCOMPARABLE, kind=kind
        )


def _computed_in(run: WholeRun) -> frozenset[str]:
    nodes = (node for node in run.data if computes(node) or isinstance(node, Constant))
    return float_dtypes(*(run.values[node] for node in nodes))


def _overflows(value: Value) -> bool:
    is_narrow = is_inexact(value) and value.itemsize < 4
    return is_narrow and bool(((value != value) | (value == np.inf)).any())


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
