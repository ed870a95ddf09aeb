"""Modules that were recorded from a run in another framework, and remember their inputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, cast

from irviz.ir import Array, Expr, Function, IRModule, Source
from irviz.ir.dialect import dialects, resolved
from irviz.ir.errors import IRVizError


class Capture(ABC):
    """The `Span.record` of a captured function, which its pieces and rewritten versions inherit.

    `body` is the function's as it was recorded, and `outputs` are what that run gave on `inputs`.
    `reads` are the lines at which Python read a tensor, and so may have chosen a path.
    """

    body: Expr
    inputs: Mapping[str, Array]
    outputs: Sequence[Array]
    reads: Sequence[Source]

    @abstractmethod
    def again(self, inputs: Mapping[str, Array]) -> IRModule:
        """The capture of another run, with these in place of the inputs of the same names."""

    @abstractmethod
    def explain(self, own: Sequence[Expr], other: Sequence[Expr]) -> tuple[Expr | None, str]:
        """Why its nodes `own` and another model's `other` may differ, or "". Also which node."""


def capture(model: Any, /, *args: Any, **kwargs: Any) -> IRModule:
    """Record `model(*args, **kwargs)`, the eager run of a `torch.nn.Module`, as a module.

    Each node has its module's path and its line of code. The result remembers these inputs, so it
    needs no feed, and shares the model's weights. The model is left as it was.
    """
    for dialect in dialects():
        if dialect.capture and (module := resolved(dialect.capture)(model, args, kwargs)):
            return cast(IRModule, module)
    raise IRVizError(f"capture takes a torch.nn.Module, not a {type(model).__name__}")


def capture_of(function: Function) -> Capture | None:
    """The capture that `function` is, or was made from."""
    record = function.span and function.span.record
    return record if isinstance(record, Capture) else None


def example_inputs(function: Function) -> dict[str, Array]:
    """The inputs that `function` was captured on, if it takes no others."""
    known = record.inputs if (record := capture_of(function)) else {}
    names = [param.name_hint for param in function.params]
    return {name: known[name] for name in names} if known.keys() >= set(names) else {}
