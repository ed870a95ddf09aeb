"""Records what each pass did, so that a change or a wrong number can be traced to its pass."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from irviz import formats, text
from irviz.analysis.diffing import Diff, diff
from irviz.analysis.inference import infer
from irviz.debug.comparison import Comparison
from irviz.debug.reference import Reference
from irviz.debug.sides import feed_for, open_module, run_reference
from irviz.debug.sweep import Sweep
from irviz.debug.tolerance import checked_tolerance
from irviz.ir import IRModule, upward
from irviz.ir.errors import IRVizError, TypeInferenceError
from irviz.passes import PassContext, PassInstrument, as_pass
from irviz.passes.context import PassInfo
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
        """What the pass raised, or the type error that it brought in, or None."""
        if self.raised is not None:
            return self.raised
        error = _type_error(self.module)
        return error if error is not None and _type_error(self.before) is None else None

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
            if earlier is None or not _follows(self.steps, index):
                break
            number = earlier
        number = first
        for index in range(start + 1, len(self.steps)):
            if not _follows(self.steps, index):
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
        progress: Callable[[int, int], None] | None = None,
    ) -> Comparison:
        """Hold each step's result against its input, and stop at the first that diverges.

        Gives the comparison across that step, whose name is in `.first.step`. If none diverges, it
        is the one across the last step, and `.first` is None. `progress(done, of)` is called after
        each node, with numbers whose ratio is the share of the steps that is done.
        """
        feed, tolerance = {} if inputs is None else inputs, checked_tolerance(rtol, atol)
        steps = self.steps or [Step("no pass", self.input, self.input, 0.0)]
        reference = None
        for index, step in enumerate(steps):
            if reference is None or not _follows(steps, index):
                reference = run_reference(step.before, feed_for(step.before, feed, self.input))
            own_feed = feed_for(step.module, feed, self.input)
            bound = bind_inputs(step.module["main"], own_feed)
            report = progress and partial(_report_share, progress, index, len(steps))
            sweep = Sweep(reference, step.module, bound, tolerance, report)
            comparison = Comparison(sweep, step=(index, step.name))
            if comparison.first is not None:
                break
            reference = Reference(step.module, sweep.value, is_dump=False)
        return comparison

    def __repr__(self) -> str:
        return "\n".join(f"{n}. {step}" for n, step in enumerate(self.steps)) or "No pass ran."

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)


@dataclass
class _Running:
    before: IRModule
    started: float
    inner: list[Step] = field(default_factory=list)


class TraceInstrument(PassInstrument):
    """Records the passes that any code runs under a PassContext. Read them from `trace`.

    A pass that only chains others, such as Sequential, appears as those.
    """

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._running: list[_Running] = []

    @property
    def trace(self) -> Trace:
        """The passes recorded so far."""
        if not self._steps:
            raise IRVizError("no pass has run under this instrument yet")
        return Trace(self._steps[0].before, self._steps)

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        self._running.append(_Running(mod, time.perf_counter()))

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        if "main" in self._running[-1].before and "main" not in mod:
            self.run_after_error(IRVizError(f"the pass {info.name} left no function @main"), info)
        else:
            self._finish(info.name, mod, None)

    def run_after_error(self, error: BaseException, info: PassInfo) -> None:
        self._finish(info.name, self._running[-1].before, error)

    def _finish(self, name: str, result: IRModule, error: BaseException | None) -> None:
        running = self._running.pop()
        step = Step(name, running.before, result, time.perf_counter() - running.started, error)
        inner = running.inner
        only_chains = (
            inner
            and _is_same(running.before, inner[0].before)
            and all(_follows(inner, index) for index in range(len(inner)))
            and (inner[-1].raised is error if error else _is_same(inner[-1].module, result))
        )
        steps = inner if only_chains and (len(inner) > 1 or name == "sequential") else [step]
        if self._running:
            self._running[-1].inner += steps
            return
        if self._steps and _was_edited(previous := self._steps[-1].module, running.before):
            self._steps.append(Step("(between passes)", previous, running.before, 0.0))
        self._steps += steps


def trace(mod: Any, passes: Iterable[Callable[[IRModule], IRModule]]) -> Trace:
    """Run `passes` on a module in turn, and keep every step.

    Any callable from module to module is a pass. If one raises or returns ill-typed IR, the trace
    ends there, with the cause in that step's `error`.
    """
    module = start = open_module(mod)
    pipeline = [as_pass(step) for step in ([passes] if callable(passes) else passes)]
    recorder, outer = TraceInstrument(), PassContext.current()
    steps = recorder._steps
    with PassContext(
        outer.opt_level, outer.required_pass, outer.disabled_pass, [recorder], outer.config
    ):
        for current in pipeline:
            done = len(steps)
            try:
                module = current(module)
            except Exception:
                break  # The recorder has it, as the last step's error.
            if any(step.error for step in steps[done:]):
                break
    failed = next((n for n, step in enumerate(steps) if step.error), len(steps))
    return Trace(start, steps[: failed + 1])


def onnx_pass(
    function: Callable[[Any], Any], *, name: str | None = None
) -> Callable[[IRModule], IRModule]:
    """The pass that applies a function from ModelProto to ModelProto, such as a quantiser.

    The function may instead change the model in place and return None, or return a tuple that
    starts with the model, as `onnxsim.simplify` does.
    """
    label = name or getattr(function, "__name__", type(function).__name__)

    def run(module: IRModule) -> IRModule:
        from irviz.formats.onnx import to_model

        model = to_model(module)
        result = function(model)
        result = result[0] if isinstance(result, tuple) and result else result
        if not isinstance(result, type(model) | None):
            raise IRVizError(f"{label} must return a ModelProto, not {type(result).__name__}")
        return formats.load(model if result is None else result)

    run.__name__ = str(label)
    return as_pass(run)


def _report_share(
    progress: Callable[[int, int], None], step: int, steps: int, done: int, nodes: int
) -> None:
    progress(step * nodes + done, steps * nodes)


def _type_error(module: IRModule) -> TypeInferenceError | None:
    try:
        infer(module).check(reachable_only=True)
    except TypeInferenceError as error:
        return error
    return None


def _link(changes: Diff, number: int, *, side: int) -> tuple[str | None, int | None]:
    """The state of a node on one side of a diff, and its ID on the other."""
    for state in ("changed", "retyped", "same"):
        for pair in getattr(changes, state):
            if pair[side] == number:
                return state, pair[1 - side]
    return None, None


def _is_same(left: IRModule, right: IRModule) -> bool:
    return left.items() == right.items()


def _follows(steps: list[Step], index: int) -> bool:
    return index == 0 or _is_same(steps[index - 1].module, steps[index].before)


def _was_edited(previous: IRModule, current: IRModule) -> bool:
    """Whether `current` is `previous` changed by hand, rather than the same or another program."""
    if _is_same(previous, current) or "main" not in previous or "main" not in current:
        return False
    old, new = ({param.lineage for param in m["main"].params} for m in (previous, current))
    return bool(new) and new <= old
