"""Modules that were recorded from a run in another framework, and remember their inputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, cast

from irviz.ir import Array, Expr, Function, IRModule, Source
from irviz.ir.dialect import dialects, resolved
from irviz.ir.errors import IRVizError


class Capture(ABC):
    """The `Span.record` of a captured function, which its pieces and rewritten versions inherit.

    `body` is the function's as it was recorded, and `outputs` are what that run gave on `inputs`.
    `reads` are the lines at which Python read a tensor, and so may have chosen a path. Each of the
    `caveats` says what the graph leaves out of the run. `numbers` are the arguments that are plain
    numbers. Unless it `holds_weights`, those may be among the inputs.
    """

    body: Expr
    inputs: Mapping[str, Array]
    outputs: Sequence[Array]
    reads: Sequence[Source]
    caveats: Sequence[str] = ()
    numbers: Mapping[str, Array] = MappingProxyType({})
    holds_weights = False

    @abstractmethod
    def again(self, inputs: Mapping[str, Array]) -> IRModule:
        """The capture of another run, with these in place of the inputs of the same names."""

    def fused_outputs(self, inputs: Mapping[str, Array]) -> Sequence[Array] | None:
        """Those of the framework's compiler, which rounds less often, if it can be asked."""
        return None

    def explain(self, own: Sequence[Expr], other: Sequence[Expr]) -> tuple[Expr | None, str]:
        """Why its nodes `own` and another model's `other` may differ, or "". Also which node."""
        return None, ""


def capture(model: Any, /, *args: Any, **kwargs: Any) -> IRModule:
    """Record `model(*args, **kwargs)` as a module: a `torch.nn.Module`'s run, or a JAX function.

    Each node has its scope and its line of code. The result remembers these inputs, so it needs no
    feed. A PyTorch model shares its weights with it, and is left as it was.
    """
    for is_last in (False, True):
        for dialect in dialects():
            hook = dialect.captures_any_function == is_last and dialect.capture
            if hook and (module := resolved(hook)(model, args, kwargs)):
                return cast(IRModule, module)
    kind = type(model).__name__
    raise IRVizError(f"capture takes a torch.nn.Module or a JAX function, not a {kind}")


def capture_of(function: Function) -> Capture | None:
    """The capture that `function` is, or was made from."""
    record = function.span and function.span.record
    return record if isinstance(record, Capture) else None


def example_inputs(function: Function) -> dict[str, Array]:
    """The inputs that `function` was captured on, if it takes no others."""
    known = record.inputs if (record := capture_of(function)) else {}
    names = [param.name_hint for param in function.params]
    return {name: known[name] for name in names} if known.keys() >= set(names) else {}
