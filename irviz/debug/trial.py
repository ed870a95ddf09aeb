"""The verdict on one set of inputs: the walk, the outputs end to end, and what comes first."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from irviz import text
from irviz.debug.agreement import Agreement, Difference, Link, Why
from irviz.debug.blame import Blame, Fault
from irviz.debug.end_to_end import SPOILT, Budget, OutputCheck
from irviz.debug.engine import Dump, Engine, Run, among, evaluate
from irviz.debug.interface import Interface, Output, change_of_type
from irviz.debug.leaks import first_leak
from irviz.debug.measures import INCOMPARABLE, TensorError, measure
from irviz.debug.nodes import tensor_name
from irviz.debug.pairing import Counterparts
from irviz.debug.pairs import errors_of
from irviz.debug.progress import Progress
from irviz.debug.rounding import usual_error
from irviz.debug.tolerance import Tolerance
from irviz.debug.unnamed import fault_among_unnamed
from irviz.debug.walk import Walk, is_gap
from irviz.ir import Call, Expr, TupleGetItem, post_order
from irviz.runtime.errors import reported
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, is_tensor


@dataclass(frozen=True)
class Setting:
    """Two sides, ready to run. `inputs` pairs the nodes of `given` with the reference's."""

    reference: Engine
    stepper: Stepper
    given: Mapping[Expr, Value]
    inputs: Mapping[Expr, Expr]
    counterparts: Counterparts
    interface: Interface


@dataclass(frozen=True)
class Overrun:
    """An output that is out of its budget, though no node is.

    `spread` is that of the budget, or None if the cause is a change that only rounds worse.
    """

    output: Output
    error: TensorError
    spread: TensorError | None


class Trial:
    """`outputs` has each output's check, and `breaks` what would break a caller.

    `fault` is the first real divergence, or None. If no single node makes it, `overrun` says which
    output shows it.
    """

    def __init__(self, setting: Setting, tolerance: Tolerance, progress: Progress) -> None:
        self.setting = setting
        self.known = Agreement(
            setting.reference, setting.stepper, setting.given, setting.counterparts, tolerance
        )
        self.walk = Walk(self.known, setting.inputs, progress)
        self._blame = Blame(self.walk)
        self.breaks, self.notes = list(setting.interface.breaks), list(setting.interface.notes)
        self.notes += self._changed_inputs()
        self._own = self._own_outputs()
        self.fault: Fault | None = None
        self.overrun: Overrun | None = None
        self._budget = Budget(self.known, self._own, is_strict=bool(self.absorbed()))
        self.fault = self._in_unnamed(self._blame.first())
        self.outputs = [self._checked(output) for output in setting.interface.outputs]
        self.breaks += self._traded_outputs()
        if self.fault is None and not self.breaks:
            self.fault = self._accumulated() or self._leaked()

    @cached_property
    def links(self) -> dict[Expr, Link]:
        """Each of our nodes that stands for one of the reference's, agreeing or not."""
        known, shown = self.known, self.fault.shown_at if self.fault and not self.overrun else None
        differing = {
            node: difference.link
            for node, difference in known.differences.items()
            if node in self._blame.real or node is shown
        }
        return {
            n: link
            for n, link in (known.agreed | differing).items()
            if n not in self.walk.stand_ins
        }

    @cached_property
    def errors(self) -> dict[Expr, tuple[TensorError, TensorError]]:
        """The total and the made error of each linked node, in the order of evaluation."""
        known, found = self.known, {}
        all_agree = all(check.error is None or check.error.agrees for check in self.outputs)
        for node, total, made in errors_of(known, self.links, self.walk.repeats):
            difference, usual = known.differences.get(node), usual_error(known.dtypes.get(node, ()))
            is_heir = any(o in self._blame.real for o in known.stepper.operands(node) if o in found)
            is_sound = difference is None or made.agrees or (is_heir and made.relative <= usual)
            is_near = difference is None and (all_agree or total.relative <= usual)
            found[node] = (
                replace(total, agrees=is_near or total.agrees),
                replace(made, agrees=is_sound),
            )
        for output, check in zip(self.setting.interface.outputs, self.outputs, strict=True):
            if output.ours in found and check.error is not None and output.ours is not None:
                found[output.ours] = check.error, found[output.ours][1]
        return {
            node: errors
            for node, errors in found.items()
            if node not in known.given or _is_draw(node)
        }

    @cached_property
    def own_run(self) -> Run:
        """Our side, running on its own."""
        return Run(self.known.stepper, self.known.given)

    def absorbed(self) -> list[Expr]:
        """The nodes that differ by their own doing, but whose difference the next nodes absorb."""
        known = self.known
        return [
            node
            for node, difference in known.differences.items()
            if node in self.walk.absorbed
            and node not in self._blame.real
            and node not in known.agreed
            if self.fault is None or node is not self.fault.culprit
            if difference.cause is not Why.INHERITED
            and known.counterparts.original(node) is difference.link.counterpart
        ]

    def vacuous_outputs(self) -> dict[str, bool]:
        """The outputs that agree but hold no number: true if all NaN, and false if empty."""
        return {
            output.name: bool(value.size)
            for output, check in zip(self.setting.interface.outputs, self.outputs, strict=True)
            if output.ours is not None and check.error is not None and check.error.agrees
            if is_tensor(value := self._own[output.ours]) and (value != value).all()
        }

    def _changed_inputs(self) -> Iterator[str]:
        for node, counterpart in self.setting.inputs.items():
            theirs = self.known.reference.value(counterpart)
            if change := change_of_type(theirs, self.known.given[node]):
                yield f"The input {tensor_name(node)!r} {change[0]}."

    def _own_outputs(self) -> dict[Expr, Value]:
        if self.walk.is_own_run:
            return self.walk.outputs
        nodes = list(self.walk.outputs)
        values = evaluate(self.known.stepper, nodes, among(self.known.given))
        return dict(zip(nodes, values, strict=True))

    def _checked(self, output: Output) -> OutputCheck:
        known, node = self.known, output.ours
        if node is None:
            return OutputCheck(output.name, None, None, "it is gone")
        number = self._ids[node]
        counterpart = self._counterpart(output)
        theirs, ours = known.reference.value(counterpart), self._own[node]
        if isinstance(ours, Failure) and (is_gap(ours) or isinstance(theirs, Failure)):
            return OutputCheck(output.name, number, None, str(reported(ours, known.stepper.module)))
        if isinstance(theirs, Failure):
            problem = str(theirs.error)
            if isinstance(known.reference, Run):
                problem = f"the reference {reported(theirs, known.reference.module)}"
            return OutputCheck(output.name, number, None, problem)
        if callable(theirs):
            return OutputCheck(output.name, number, None, "it is a function")
        if isinstance(ours, Failure):
            return OutputCheck(output.name, number, INCOMPARABLE)
        if isinstance(known.reference, Run) and (change := change_of_type(theirs, ours)):
            sentence, is_break = f"output {output.name!r} {change[0]}", change[1]
            self.breaks += [(output, f"the {sentence}")] if is_break else []
            self.notes += [] if is_break else [f"The {sentence}."]
        error = self._budget.judged(node, counterpart, forgivable=self._forgivable(node))
        return OutputCheck(output.name, number, error)

    def _forgivable(self, output: Expr) -> float:
        """The largest error that is worth whole runs to learn whether it is rounding."""
        known = self.known
        if output in known.differences and output not in known.agreed:
            return -math.inf
        return 4 * usual_error(known.dtypes.get(output, ())) if output in self._spoilt else math.inf

    @cached_property
    def _spoilt(self) -> set[Expr]:
        """The nodes from the fault on."""
        return self.known.stepper.downstream(self.fault.shown_at) if self.fault else set()

    @cached_property
    def _ids(self) -> dict[Expr, int]:
        return text.number(self.known.stepper.module).ids

    def _counterpart(self, output: Output) -> Expr:
        """A dump may hold an output under another name."""
        reference, link = self.known.reference, self.known.agreed.get(output.theirs)
        is_renamed = isinstance(reference, Dump) and isinstance(
            reference.value(output.theirs), Failure
        )
        return link.counterpart if is_renamed and link and link.layout is None else output.theirs

    def _traded_outputs(self) -> Iterator[tuple[Output, str]]:
        """Outputs that are wrong only in that each has the value of another."""
        checks = zip(self.setting.interface.outputs, self.outputs, strict=True)
        wrong = [output for output, check in checks if check.error and not check.error.agrees]
        reference, traded = self.known.reference, []
        for output in wrong if isinstance(reference, Run) and len(wrong) > 1 else ():
            assert output.ours is not None
            ours, usual = (
                self._own[output.ours],
                usual_error(self.known.dtypes.get(output.ours, ())),
            )
            others = (other for other in wrong if other is not output and is_tensor(ours))
            same = (o for o in others if measure(reference.value(o.theirs), ours).relative <= usual)
            if (other := next(same, None)) is None:
                return
            traded.append((output, f"the output {output.name!r} now holds what {other.name!r} did"))
        yield from traded

    def _in_unnamed(self, fault: Fault | None) -> Fault | None:
        if not isinstance(self.known.reference, Dump):
            return fault
        open_ = [node for node in self.walk.outputs if node not in self.known.agreed]
        ends = [fault.shown_at] if fault else open_
        return next(filter(None, (fault_among_unnamed(self.known, end) for end in ends)), fault)

    def _accumulated(self) -> Fault | None:
        """Where most of the error is made, if an output differs though every node agreed."""
        checks = zip(self.setting.interface.outputs, self.outputs, strict=True)
        found = next(((o, c.error) for o, c in checks if c.error and not c.error.agrees), None)
        if found is None:
            return None
        (output, error), known = found, self.known
        node, counterpart = output.ours, self._counterpart(output)
        assert node is not None
        ours = self._own[node]
        if isinstance(ours, Failure):
            difference = Difference(Link(counterpart), error, Why.LOGIC)
            return Fault(known, node, difference, node)
        self.overrun = Overrun(output, error, self._budget.spread(node, counterpart))
        cause = self._budget.cause(node, counterpart, self.setting.inputs)
        before = set(post_order(node, children=known.stepper.operands))
        made = {n: errors[1] for n, errors in self.errors.items() if n in before}
        worst = max((each.relative for each in made.values()), default=0.0)
        culprit = next(
            (n for n in made if worst and made[n].relative >= min(worst / 2, SPOILT)), node
        )
        link = self.links.get(culprit, Link(counterpart))
        difference = Difference(link, made.get(culprit, error), cause)
        # What the node only rounds may be a change before it that was taken to be absorbed.
        changed = (each for each in known.our_region(culprit).nodes if each in known.differences)
        return Fault(known, culprit, difference, next(changed, culprit))

    def _leaked(self) -> Fault | None:
        """A change that the next nodes only thin out, so that it still moves an output."""
        known, outputs = self.known, self.setting.interface.outputs
        if (leak := first_leak(known, self.absorbed(), self._own)) is None:
            return None
        index = next(at for at, output in enumerate(outputs) if output.ours is leak.output)
        error = self.outputs[index].error
        assert error is not None
        self.outputs[index] = replace(self.outputs[index], error=replace(error, agrees=False))
        difference = replace(known.differences[leak.change], cause=leak.cause)
        if leak.cause is Why.ROUNDING:
            self.overrun = Overrun(outputs[index], error, None)
        return Fault(known, leak.change, difference, leak.change)


def _is_draw(node: Expr) -> bool:
    return isinstance(node, Call | TupleGetItem)
