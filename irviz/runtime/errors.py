"""How a computation that did not finish is reported."""

from weakref import WeakSet

from irviz.analysis.inference import infer, place_of
from irviz.ir import Expr, Function, IRModule
from irviz.ir.errors import IRVizError, RunError, UnsupportedError
from irviz.runtime.value import Failure

_well_typed: WeakSet[Function] = WeakSet()


class CancelledError(RunError):
    """The computation was stopped between two chunks. What it had computed is kept."""


def reported(failure: Failure, module: IRModule, *roots: Expr) -> RunError:
    """The error to raise for `failure`: its place in `module`, then its cause."""
    cause = failure.error
    reason = str(cause) if isinstance(cause, IRVizError) else f"{type(cause).__name__}: {cause}"
    kind = UnsupportedError if isinstance(cause, UnsupportedError) else RunError
    error = kind(f"cannot compute {place_of(failure.node, module, roots)}: {reason}")
    error.__cause__ = None if isinstance(cause, IRVizError) else cause
    return error


def check_types(module: IRModule) -> None:
    """Raise for an ill-typed module. Repeated runs of a lone function pay for this once."""
    functions = list(module.functions.values())
    if len(functions) == 1 and functions[0] in _well_typed:
        return
    infer(module).check(reachable_only=True)
    if len(functions) == 1:
        _well_typed.add(functions[0])
