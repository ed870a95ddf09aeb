"""A trace: the steps that passes took, each node's history, and the first wrong number."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from irviz import text
from irviz.analysis.diffing import Diff, diff
from irviz.analysis.verification import fault_brought_in
from irviz.debug.comparison import Comparison, attribute_to_step, compared
from irviz.debug.progress import Progress, progress_or_bar, share_of
from irviz.debug.sides import Feeds, TwoModels, listed_feeds, samples_for
from irviz.debug.tolerance import Bound, Tolerance
from irviz.ir import IRModule, upward
from irviz.ir.errors import IRVizError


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
        inputs: Feeds = None,
        *,
        rtol: Bound = None,
        atol: Bound = None,
        progress: Progress | None = None,
    ) -> Comparison:
        """Hold each step's result against its input, and stop at the first that diverges.

        Gives the comparison across that step, whose name is in `.first.step`. If none diverges, it
        is the one across the last step, and `.first` is None, unless a pass failed or the errors of
        the steps add up. The arguments are those of `irviz.compare`.
        """
        steps = self.steps or [Step("no pass", self.input, self.input, 0.0)]
        tolerance, modules = Tolerance(rtol, atol), [self.input, *(step.module for step in steps)]
        feeds = samples_for(modules, None) if inputs is None else listed_feeds(inputs)
        changing = [n for n, step in enumerate(steps) if not is_same(step.before, step.module)]
        is_chain = len(changing) > 1 and all(follows(steps, n) for n in range(len(steps)))
        indices = list(dict.fromkeys([*changing, len(steps) - 1]))

        def across(before: IRModule, after: IRModule, part: int) -> Comparison:
            share = share_of(report, part, len(indices) + is_chain)
            sides = TwoModels(before, after, self.input)
            return compared(sides, feeds, tolerance, share, sampled=inputs is None)

        unchecked, left_out = None, []
        with progress_or_bar(progress) as report:
            for part, index in enumerate(indices):
                comparison = across((step := steps[index]).before, step.module, part)
                attribute_to_step(comparison, index, step.name, step.error)
                if comparison.exit_code == 1:
                    return comparison
                unchecked = unchecked or (comparison if comparison.first else None)
                left_out += [(comparison, f"Across {step.name}: {s}") for s in comparison.unchecked]
            if is_chain and (whole := across(self.input, self.module, len(indices))).exit_code == 1:
                whole.notes.append(
                    "No step diverges alone. This is the first module against the last."
                )
                return whole
        shown = unchecked or comparison
        shown.unchecked += [sentence for source, sentence in left_out if source is not shown]
        return shown

    def __repr__(self) -> str:
        return "\n".join(f"{n}. {step}" for n, step in enumerate(self.steps)) or "No pass ran."

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)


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
