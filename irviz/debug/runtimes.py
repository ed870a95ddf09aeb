"""Another runtime, as the debugger sees it: kernels, and an optimiser in front of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from irviz.debug.engine import Dump
from irviz.debug.reproducer import Runner
from irviz.ir import Expr, IRModule
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.value import Value

Inputs = Mapping[str, Value]


class OtherRuntime(ABC):
    """`title` is its name in a sentence. A node on which it fails has a Failure for its value."""

    title: str
    runner: Runner

    @abstractmethod
    def node_by_node(self, module: IRModule, inputs: Inputs) -> dict[Expr, Value]:
        """Every tensor, with the nodes run as they are written."""

    @abstractmethod
    def deployed(
        self, module: IRModule, inputs: Inputs, watched: Sequence[Expr]
    ) -> dict[Expr, Value]:
        """The outputs and the `watched` tensors, with the optimiser on."""

    @abstractmethod
    def optimised(self, module: IRModule) -> IRModule:
        """What the optimiser makes of `module`."""

    def excuse(self, module: IRModule) -> str:
        """Why it may round `module` otherwise than its types say, as a clause, or ""."""
        return ""


class RuntimeDump(Dump):
    """The `tensors` that `runtime` computed from `inputs`, with its optimiser on or off."""

    def __init__(
        self,
        runtime: OtherRuntime,
        module: IRModule,
        inputs: Inputs,
        tensors: Mapping[Expr, Value],
        *,
        is_optimised: bool = False,
    ) -> None:
        given = bind_inputs(module["main"], inputs)
        super().__init__(module, {**tensors, **given}, name=runtime.title)
        self.runtime, self.inputs, self.is_optimised = runtime, inputs, is_optimised
