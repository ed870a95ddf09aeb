"""The settings under which passes run, and the instruments that watch them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

from irviz.ir import IRModule
from irviz.ir.errors import IRVizError

_entered: ContextVar[tuple[PassContext, ...]] = ContextVar("pass contexts", default=())


@dataclass(frozen=True)
class PassInfo:
    """A pass's name, the `opt_level` from which Sequential runs it, and the passes to run first."""

    opt_level: int
    name: str
    required: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "required", _names(self.required, "required"))


class PassInstrument:
    """Watches the passes that run under a PassContext. Override any of these methods."""

    def enter_pass_ctx(self) -> None:
        """Called when the context is entered."""

    def exit_pass_ctx(self) -> None:
        """Called when the context is left, after an error too."""

    def should_run(self, mod: IRModule, info: PassInfo) -> bool:
        """False skips the pass. Not asked about the context's required passes."""
        return True

    def run_before_pass(self, mod: IRModule, info: PassInfo) -> None:
        """Called with a snapshot of the pass's input."""

    def run_after_pass(self, mod: IRModule, info: PassInfo) -> None:
        """Called with a snapshot of the pass's result."""

    def run_after_error(self, error: BaseException, info: PassInfo) -> None:
        """Called in place of `run_after_pass` when the pass raises. The error goes on."""


class PassContext:
    """Settings for the passes that run inside a `with` block, on this thread.

    Sequential skips a pass that is named in `disabled_pass`, or whose level is above `opt_level`
    unless it is named in `required_pass`. `config` holds options that passes look up by name.
    """

    def __init__(
        self,
        opt_level: int = 2,
        required_pass: Iterable[str] | None = None,
        disabled_pass: Iterable[str] | None = None,
        instruments: Iterable[PassInstrument] | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        self.opt_level = opt_level
        self.required_pass = _names(required_pass, "required_pass")
        self.disabled_pass = _names(disabled_pass, "disabled_pass")
        self.instruments = _instruments(instruments)
        self.config = dict(config or {})

    @staticmethod
    def current() -> PassContext:
        """The innermost context of this thread, or the thread's default one."""
        if not _entered.get():
            _entered.set((PassContext(),))
        return _entered.get()[-1]

    def __enter__(self) -> Self:
        self._start_instruments()
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        _entered.set(_entered.get()[:-1])
        self._stop_instruments()

    def __repr__(self) -> str:
        return (
            f"PassContext(opt_level={self.opt_level}, required_pass={list(self.required_pass)}, "
            f"disabled_pass={list(self.disabled_pass)}, instruments={list(self.instruments)})"
        )

    def override_instruments(self, instruments: Iterable[PassInstrument] | None) -> None:
        """Stop the instruments in use, and start these."""
        replacements = _instruments(instruments)
        self._stop_instruments()
        self.instruments = replacements
        self._start_instruments()

    def enables(self, info: PassInfo) -> bool:
        """Whether Sequential runs this pass."""
        if info.name in self.disabled_pass:
            return False
        return info.name in self.required_pass or info.opt_level <= self.opt_level

    # As in TVM, an instrument that raises in either of these leaves the context without any.
    def _start_instruments(self) -> None:
        for started, instrument in enumerate(self.instruments):
            try:
                instrument.enter_pass_ctx()
            except BaseException:
                running, self.instruments = self.instruments[:started], ()
                for earlier in running:
                    earlier.exit_pass_ctx()
                raise

    def _stop_instruments(self) -> None:
        try:
            for instrument in self.instruments:
                instrument.exit_pass_ctx()
        except BaseException:
            self.instruments = ()
            raise


def _names(names: Iterable[str] | None, role: str) -> tuple[str, ...]:
    listed = tuple(names or ())
    if isinstance(names, str) or not all(isinstance(name, str) for name in listed):
        raise IRVizError(f"{role} must be a list of pass names, got {names!r}")
    return listed


def _instruments(instruments: Iterable[PassInstrument] | None) -> tuple[PassInstrument, ...]:
    listed = tuple(instruments or ())
    for instrument in listed:
        if not isinstance(instrument, PassInstrument):
            raise IRVizError(
                f"{instrument!r} is no instrument: "
                "decorate its class with pass_instrument, and give an instance"
            )
    return listed
