"""Records what each pass did, so that a change or a wrong number can be traced to its pass."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from irviz.debug.sides import open_module
from irviz.debug.steps import Step, Trace, follows, is_same
from irviz.ir import IRModule
from irviz.ir.errors import IRVizError
from irviz.passes import PassContext, PassInstrument, as_pass
from irviz.passes.context import PassInfo
from irviz.passes.typed_results import IllTypedResultError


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
        made = error.module if isinstance(error, IllTypedResultError) else self._running[-1].before
        self._finish(info.name, made, error)

    def _finish(self, name: str, result: IRModule, error: BaseException | None) -> None:
        running = self._running.pop()
        step = Step(name, running.before, result, time.perf_counter() - running.started, error)
        inner = running.inner
        only_chains = (
            inner
            and is_same(running.before, inner[0].before)
            and all(follows(inner, index) for index in range(len(inner)))
            and (inner[-1].raised is error if error else is_same(inner[-1].module, result))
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


def _was_edited(previous: IRModule, current: IRModule) -> bool:
    """Whether `current` is `previous` changed by hand, rather than the same or another program."""
    if is_same(previous, current) or "main" not in previous or "main" not in current:
        return False
    old, new = ({param.lineage for param in m["main"].params} for m in (previous, current))
    return bool(new) and new <= old
