"""The verdict on one set of inputs."""

from dataclasses import replace

from irviz.debug.agreement import Link
from irviz.debug.by_value import blind_spots, ports
from irviz.debug.by_value.blamed import blamed
from irviz.debug.by_value.inside import innermost_blamed
from irviz.debug.by_value.matches import RECOGNISABLE, is_telling
from irviz.debug.by_value.paired_runs import PairedRuns
from irviz.debug.by_value.parting import parting, parting_at, passed_over
from irviz.debug.divergence import Divergence, Kind
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.measures import INCOMPARABLE
from irviz.debug.nodes import name_of
from irviz.debug.rounding import unit
from irviz.debug.tolerance import Tolerance
from irviz.debug.walk import is_gap
from irviz.ir import Expr
from irviz.ir.wording import listed
from irviz.runtime.errors import reported
from irviz.runtime.probing import probing
from irviz.runtime.value import Failure, is_tensor


class ValueTrial:
    """The `outputs` rule. Only if they differ is a tensor before them blamed."""

    def __init__(self, runs: PairedRuns, tolerance: Tolerance) -> None:
        self.runs, self._ports = runs, ports.paired_outputs(runs.matches)
        self._tolerance = tolerance
        self.output_pairs, self.vacuous = self._ports.pairs, dict[str, bool]()
        self.notes, self.unchecked = self._ports.notes, list(blind_spots.in_runs(runs))
        shared = unit(min(runs.dtypes, key=unit))
        if shared and (
            narrow := sorted(n for n in runs.dtypes[0] | runs.dtypes[1] if unit([n]) > shared)
        ):
            self.notes.append(f"Only one side computes in {listed(narrow)}.")
        self.outputs = [self._checked(*pair, tolerance) for pair in self.output_pairs]
        self.first = self._first()
        captures = (run.capture for run in (runs.theirs, runs.ours) if run.capture)
        places = [*dict.fromkeys(read.place for each in captures for read in each.reads)]
        if self.first is None and places:
            self.notes.append(
                f"Python reads a tensor at {listed(places)}, so other inputs may take a path "
                "that was not checked."
            )

    def at_output(self, node: Expr, kind: Kind, reason: str) -> Divergence:
        """A divergence that is about our output `node`, not about how it is computed."""
        number = self.runs.ids[node]
        name = name_of(node, number)
        return Divergence(
            number, name, reason, f"the output {name!r}", (), number, INCOMPARABLE, kind=kind
        )

    def _checked(self, theirs: Expr, ours: Expr, tolerance: Tolerance) -> OutputCheck:
        runs, number = self.runs, self.runs.ids[ours]
        name, value = name_of(ours, number), runs.ours.values[ours]
        for run, node in ((runs.theirs, theirs), (runs.ours, ours)):
            if isinstance(failure := run.values[node], Failure) and is_gap(failure):
                return OutputCheck(name, number, None, str(reported(failure, run.module)))
        if isinstance(value, Failure) or isinstance(runs.theirs.values[theirs], Failure):
            return OutputCheck(name, number, INCOMPARABLE)
        if (error := runs.pair(ours, Link(theirs)).error).agrees:
            if is_tensor(value) and (value != value).all():
                self.vacuous[name] = bool(value.size)
            is_measured = not tolerance.is_given
            self.unchecked += blind_spots.in_output(runs, name, ours, is_measured=is_measured)
        return OutputCheck(name, number, error)

    @probing()
    def _first(self) -> Divergence | None:
        runs, matches = self.runs, self.runs.matches
        checks = list(zip(self.output_pairs, self.outputs, strict=True))
        differing = [pair for pair, check in checks if check.error and not check.error.agrees]
        wrong = [pair for pair in differing if self._is_wrong(*pair)]
        misfit = "".join(ports.misfit(run.module, run.inputs) for run in (runs.theirs, runs.ours))
        for node, reason in self._ports.breaks:
            return self.at_output(node, "interface", reason)
        if differing and (pair := passed_over(matches)):
            return blamed(runs, parting(matches, [pair]), differing[0])
        if wrong:
            first = innermost_blamed(runs, wrong, self._tolerance)
            return replace(first, reason=f"{first.reason}; {misfit}") if misfit else first
        if misfit:
            return self.at_output(runs.ours.outputs[0], "interface", misfit)
        if differing:
            return self._first_loss(differing)
        gaps = ((pair[1], check.problem) for pair, check in checks if check.error is None)
        return next((self.at_output(node, "unchecked", problem) for node, problem in gaps), None)

    def _is_wrong(self, theirs: Expr, ours: Expr) -> bool:
        matches, link = self.runs.matches, Link(theirs)
        error = matches.judged(link, matches.ours.values[ours])
        return matches.is_recognisable(ours) and not matches.is_near(ours, link, error)

    def _first_loss(self, outputs: list[tuple[Expr, Expr]]) -> Divergence:
        """Where a tensor is first further off than rounding, though it is still the same one.

        If the output is past recognition, it is where a tensor first is that too.
        """
        runs, (_, output) = self.runs, outputs[0]
        links, ours = runs.links, runs.ours
        least = RECOGNISABLE * (output in links and links[output].error.relative > RECOGNISABLE)
        path = (n for n in ours.region([output], ()) if n in links and is_telling(ours.values[n]))
        # A quantised input has no line in the reference.
        path = (
            n for n in path if ours.capture or links[n].link.counterpart not in runs.theirs.given
        )
        lossy = (n for n in path if not links[n].error.agrees and links[n].error.relative > least)
        link = links[node := next(lossy, output)].link
        if is_coarse := bool(ours.quantised or runs.theirs.quantised):
            self.unchecked += blind_spots.in_quantised(runs, [each for _, each in outputs])
        first = blamed(runs, parting_at(runs.matches, link.counterpart, node), outputs[0], link)
        cause = "quantisation" if is_coarse else "rounding"
        return replace(first, kind="precision", reason=f"{cause} puts it off by {first.error}")
