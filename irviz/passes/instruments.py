"""Ready-made ways to watch passes, and the decorator that makes more."""

from __future__ import annotations

import sys
import time
from dataclasses import dataclass
from typing import Any

from irviz.ir import IRModule
from irviz.ir.errors import IRVizError
from irviz.passes.context import PassContext, PassInfo, PassInstrument
from irviz.passes.manager import ModulePass, Pass


def pass_instrument(pi_cls: type | None = None) -> Any:
    """Decorate a class that has any of PassInstrument's methods to make it an instrument."""
    if pi_cls is None:
        return pass_instrument
    if not isinstance(pi_cls, type):
        raise IRVizError(f"pass_instrument decorates a class, not {pi_cls!r}")
    if issubclass(pi_cls, PassInstrument):
        return pi_cls
    members = {"__doc__": pi_cls.__doc__, "__module__": pi_cls.__module__}
    return type(pi_cls.__name__, (pi_cls, PassInstrument), members)


@dataclass
class _Timing:
    name: str
    depth: int
    parent: _Timing | None
    started: float
    seconds: float = 0
    nested_seconds: float = 0


class PassTimingInstrument(PassInstrument):
    """Times every pass. The record lasts until the instrument's context is entered again."""

    def __init__(self) -> None:
        self._timings: list[_Timing] = []
        self._running: list[_Timing] = []

    def enter_pass_ctx(self) -> None:
        self._timings, self._running = [], []

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        parent = self._running[-1] if self._running else None
        self._running.append(_Timing(info.name, len(self._running), parent, time.perf_counter()))
        self._timings.append(self._running[-1])

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        self._finish()

    def run_after_error(self, error: BaseException, info: PassInfo) -> None:
        self._finish()

    def render(self) -> str:
        """A line for each pass: `name: time [own time] (share of all; share of its parent)`."""
        total = sum(timing.seconds for timing in self._timings if timing.parent is None)
        lines = []
        for timing in self._timings:
            around = total if timing.parent is None else timing.parent.seconds
            shares = [timing.seconds / whole if whole else 0 for whole in (total, around)]
            own = timing.seconds - timing.nested_seconds
            times = f"{timing.seconds * 1e6:.0f}us [{own * 1e6:.0f}us]"
            indent = "\t" * timing.depth
            lines.append(f"{indent}{timing.name}: {times} ({shares[0]:.2%}; {shares[1]:.2%})\n")
        return "".join(lines)

    def _finish(self) -> None:
        timing = self._running.pop()
        timing.seconds = time.perf_counter() - timing.started
        if timing.parent is not None:
            timing.parent.nested_seconds += timing.seconds


class PrintBeforeAll(PassInstrument):
    """Prints the module before every pass."""

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        print(f"Before {info.name}:\n{mod}")


class PrintAfterAll(PassInstrument):
    """Prints the module after every pass."""

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        print(f"After {info.name}:\n{mod}")


def PrintIR(header: str = "", show_meta_data: bool = False) -> Pass:
    """A pass that prints the module under `header`, to standard error as TVM does."""

    def show(module: IRModule, context: PassContext) -> IRModule:
        print(f"PrintIR({header}):", module.astext(show_meta_data), sep="\n", file=sys.stderr)
        return module

    return ModulePass(show, PassInfo(0, "PrintIR"))
