"""Compiles a sequence of kernel calls into one function from NumPy arrays to NumPy arrays.

Values go by the number of their register, and come in C order. A result that only reshapes another
value is a view of it, and costs nothing.
"""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from irviz_kernels.program.layout import Layouts, Order
from irviz_kernels.program.tracing import Tracing
from irviz_kernels.unstable import (
    Equation,
    Tensor,
    compiler_options,
    cpu_device,
    inline,
    scratch_bytes,
)

# A program that writes no more than this, and reads no more, runs in about a millisecond.
_SMALL_BYTES = 2**18
abstract: Callable[[Sequence[int], Any], Any] = jax.ShapeDtypeStruct


@dataclass(frozen=True)
class KernelCall:
    """A kernel's closed jaxpr, with the registers that it reads and writes."""

    traced: Any
    operands: Sequence[int]
    results: Sequence[int]


class Weight:
    """An array that never changes, so it is placed on the device once."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._placed: dict[Order, Any] = {}

    def placed(self, order: Order) -> Any:
        """The array, transposed to `order`."""
        if order not in self._placed:
            array = self._array.transpose(order)
            # `device_put` does not pack types such as int4, and compiled code then refuses them.
            may_be_packed = array.dtype.kind == "V" and array.itemsize == 1
            self._placed[order] = array if may_be_packed else jax.device_put(array, cpu_device())
        return self._placed[order]


class Program:
    """The `calls`, for inputs like the `examples`, of which the `weights` never change."""

    def __init__(
        self,
        calls: Sequence[KernelCall],
        examples: Mapping[int, Any],
        weights: Container[int],
        wanted: Sequence[int],
    ) -> None:
        tensors = {r: Tensor(array.shape, array.dtype) for r, array in examples.items()}
        inputs = {tensor: register for register, tensor in tensors.items()}
        equations: list[Equation] = []
        for call in calls:
            written = inline(call.traced, [tensors[r] for r in call.operands], equations)
            tensors.update(zip(call.results, written, strict=True))
        fixed = {tensor for tensor, register in inputs.items() if register in weights}
        self._layouts = layouts = Layouts(equations, fixed)
        results = [tensors[register] for register in wanted]
        self._visible = set(map(layouts.owner, results))
        sources = layouts.sources(results, inputs)
        self._outputs = list(dict.fromkeys(t for t in sources if t not in inputs))
        self._equations = _needed_for(self._outputs, equations)
        read = {tensor for equation in self._equations for tensor in equation.operands}
        self._arguments = [tensor for tensor in inputs if tensor in read]
        self._passed = [(inputs[tensor], layouts.order(tensor)) for tensor in self._arguments]
        register_of = dict(zip(results, wanted, strict=True)) | inputs
        self._written = [register_of[tensor] for tensor in self._outputs]
        self._views = [
            (register, register_of[source], result.shape)
            for register, result, source in zip(wanted, results, sources, strict=True)
            if register != register_of[source]
        ]
        self._compiled = self._compile() if self._outputs else None
        scratch = 0 if self._compiled is None else scratch_bytes(self._compiled)
        self.bytes_needed = _bytes(self._outputs) + scratch

    def run(self, registers: list[Any], weights: Mapping[int, Weight]) -> None:
        """Fill the wanted registers. `weights` are those of the inputs that never change."""
        if self._compiled is not None:
            arguments = [
                weights[r].placed(order) if r in weights else registers[r].transpose(order)
                for r, order in self._passed
            ]
            for register, array in zip(self._written, self._compiled(*arguments), strict=True):
                registers[register] = np.asarray(array)
        for register, source, shape in self._views:
            registers[register] = registers[source].reshape(shape)

    def _compile(self) -> Any:
        is_small = max(_bytes(self._arguments), _bytes(self._outputs)) <= _SMALL_BYTES
        jitted = jax.jit(self._trace, compiler_options=compiler_options(is_small=is_small))
        shapes = [abstract(self._layouts.stored_shape(t), t.dtype) for t in self._arguments]
        return jitted.lower(*shapes).compile()

    def _trace(self, *arguments: Any) -> list[Any]:
        tracing = Tracing(self._layouts, self._visible, self._outputs)
        return tracing.run(self._equations, dict(zip(self._arguments, arguments, strict=True)))


def _needed_for(results: Iterable[Tensor], equations: Sequence[Equation]) -> list[Equation]:
    """The equations that lead to `results`."""
    tensors, needed = set(results), []
    for equation in reversed(equations):
        if not tensors.isdisjoint(equation.results):
            tensors.update(equation.operands)
            needed.append(equation)
    return needed[::-1]


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(math.prod(tensor.shape) * tensor.dtype.itemsize for tensor in tensors)
