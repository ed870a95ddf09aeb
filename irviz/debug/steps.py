"""A trace: the steps that passes took, each node's history, and the first wrong number."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from irviz import text
from irviz.analysis.diffing import Diff, diff
from irviz.analysis.verification import fault_brought_in
from irviz.debug.comparison import Comparison
from irviz.debug.engine import Engine
from irviz.debug.progress import Progress, progress_or_bar
from irviz.debug.sides import feed_for, run_reference
from irviz.debug.sweep import Sweep
from irviz.debug.tolerance import checked_tolerance
from irviz.ir import IRModule, upward
from irviz.ir.errors import IRVizError
from irviz.runtime.inputs import bind_inputs


@dataclass(frozen=True, repr=False)
class Step:
    """One pass, from `before` to `module`. If it raised, the two are the same."""

    name: str
    before: IRModule
    module: IRModule
    seconds: float
    raised: BaseException | None = None

    @cached_property
    def diff(self) -> Diff:
        """What the pass changed."""
        return diff(self.before, self.module)

    @cached_property
    def error(self) -> BaseException | None:
        """What the pass raised, or the fault that `verify` finds it brought in, or None."""
        return self.raised or fault_brought_in(self.before, self.module)

    def __repr__(self) -> str:
        outcome = f"failed: {self.error}" if self.error else self.diff.summary
        return f"{self.name} ({self.seconds * 1000:,.1f} ms): {outcome}"


class Event(NamedTuple):
    """What a step did to a node: "added", "removed", "changed", "retyped" or "same".

    `id` is the node's after that step, and None once it is removed.
    """

    step: str
    state: str
    id: int | None


class Trace:
    """The `steps` that led on from `input`. Shows as a timeline, and prints as a list."""

    def __init__(self, input: IRModule, steps: Iterable[Step]) -> None:
        self.input = input
        self.steps = list(steps)

    @property
    def module(self) -> IRModule:
        """The module after the last step."""
        return self.steps[-1].module if self.steps else self.input

    def history(self, key: int | str, *, step: int = -1) -> dict[int, Event]:
        """What happened to a node, by step index, for as long as it existed.

        `key` is an ID or name in the module after `steps[step]`, by default the last.
        """
        if not -len(self.steps) <= step < len(self.steps):
            raise IRVizError(f"there is no step {step}: the trace has {len(self.steps)}")
        start = step % len(self.steps)
        numbering = text.number(self.steps[start].module)
        first = number = numbering.ids[numbering.resolve(key)]
        events = {}
        for index in range(start, -1, -1):
            current = self.steps[index]
            state, earlier = _link(current.diff, number, side=1)
            events[index] = Event(current.name, state or "added", number)
            if earlier is None or not follows(self.steps, index):
                break
            number = earlier
        number = first
        for index in range(start + 1, len(self.steps)):
            if not follows(self.steps, index):
                break
            state, later = _link(self.steps[index].diff, number, side=0)
            events[index] = Event(self.steps[index].name, state or "removed", later)
            if later is None:
                break
            number = later
        return dict(sorted(events.items()))

    def compare(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        rtol: float | Mapping[str, float] | None = None,
        atol: float | Mapping[str, float] | None = None,
        progress: Progress | None = None,
    ) -> Comparison:
        """Hold each step's result against its input, and stop at the first that diverges.

        Gives the comparison across that step, whose name is in `.first.step`. If none diverges, it
        is the one across the last step, and `.first` is None. `progress(done, of)` is called after
        each node, with numbers whose ratio is the share of the steps that is done.
        """
        feed, tolerance = {} if inputs is None else inputs, checked_tolerance(rtol, atol)
        steps = self.steps or [Step("no pass", self.input, self.input, 0.0)]
        reference = None
        with progress_or_bar(progress) as report:
            for index, step in enumerate(steps):
                if reference is None or not follows(steps, index):
                    reference = run_reference(step.before, feed_for(step.before, feed, self.input))
                own_feed = feed_for(step.module, feed, self.input)
                bound = bind_inputs(step.module["main"], own_feed)
                share = partial(_report_share, report, index, len(steps))
                sweep = Sweep(reference, step.module, bound, tolerance, share)
                comparison = Comparison(sweep, step=(index, step.name))
                if comparison.first is not None:
                    break
                reference = Engine(step.module, sweep.value, is_foreign=False)
        return comparison

    def __repr__(self) -> str:
        return "\n".join(f"{n}. {step}" for n, step in enumerate(self.steps)) or "No pass ran."

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)


def _report_share(progress: Progress, step: int, steps: int, done: int, nodes: int) -> None:
    progress(step * nodes + done, steps * nodes)


def _link(changes: Diff, number: int, *, side: int) -> tuple[str | None, int | None]:
    """The state of a node on one side of a diff, and its ID on the other."""
    for state in ("changed", "retyped", "same"):
        for pair in getattr(changes, state):
            if pair[side] == number:
                return state, pair[1 - side]
    return None, None


def is_same(left: IRModule, right: IRModule) -> bool:
    """Whether both hold the very same functions."""
    return left.items() == right.items()


def follows(steps: list[Step], index: int) -> bool:
    """Whether a step starts from the result of the one before it."""
    return index == 0 or is_same(steps[index - 1].module, steps[index].before)
