"""Compiles a sequence of kernel calls into one function from NumPy arrays to NumPy arrays.

Values go by the number of their register. A result that only reshapes or transposes another value
is a view of it, and costs nothing.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.extend.core import jaxpr_as_fun

from irviz_kernels.device import compiler_options, cpu_device
from irviz_kernels.program_layout import (
    Layout,
    Order,
    inverse,
    order_asked,
    order_of,
    plain,
    result_layouts,
)

# A program that reads and writes no more than this runs in about a millisecond, optimised or not.
_SMALL_BYTES = 2**19
_barrier: Callable[[jax.Array], jax.Array] = lax.optimization_barrier


@dataclass(frozen=True)
class KernelCall:
    """A traced kernel, with the registers that it reads and writes."""

    traced: Any
    operands: Sequence[int]
    results: Sequence[int]


class Weight:
    """An array that never changes, so it is placed on the device once."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self._placed: dict[Order, jax.Array] = {}

    def placed(self, order: Order) -> jax.Array:
        """The array, transposed to `order`."""
        if order not in self._placed:
            self._placed[order] = jax.device_put(self._array.transpose(order), cpu_device())
        return self._placed[order]


class Program:
    """The `calls`, for inputs like the `examples`. Other strides work too, but cost a copy."""

    def __init__(
        self,
        calls: Sequence[KernelCall],
        examples: Mapping[int, Any],
        weights: Container[int],
        wanted: Iterable[int],
    ) -> None:
        shapes = {register: array.shape for register, array in examples.items()}
        for call in calls:
            shapes.update(zip(call.results, (v.shape for v in call.traced.out_avals), strict=True))
        layouts = _layouts(calls, examples, weights)
        self._orders = {register: layout.order for register, layout in layouts.items()}
        holders = {layouts[register].memory: register for register in examples}
        sources = {r: holders.setdefault(layouts[r].memory, r) for r in sorted(set(wanted))}
        self._stored = [r for r, source in sources.items() if r == source and r not in examples]
        self._views = [
            (r, source, _viewer(shapes[r], self._orders[r], is_own=r == source))
            for r, source in sources.items()
            if r not in examples
        ]
        self._viewed_inputs = {source for _, source, _ in self._views if source in examples}
        self._calls = _needed(calls, self._stored)
        read = {register for call in self._calls for register in call.operands}
        self._inputs = [(r, self._orders[r]) for r in examples if r in read]
        values = (v for call in self._calls for v in call.traced.in_avals + call.traced.out_avals)
        is_small = sum(value.size * value.dtype.itemsize for value in values) <= _SMALL_BYTES
        self._compiled = jax.jit(self._trace, compiler_options=compiler_options(is_small=is_small))

    def run(self, inputs: Mapping[int, Any], weights: Mapping[int, Weight]) -> dict[int, Any]:
        """The wanted values that are no inputs. `weights` are those inputs that never change."""
        memory = {r: inputs[r].transpose(self._orders[r]) for r in self._viewed_inputs}
        if self._stored:
            arguments = [
                weights[r].placed(order) if r in weights else inputs[r].transpose(order)
                for r, order in self._inputs
            ]
            results = map(np.asarray, self._compiled(*arguments))
            memory.update(zip(self._stored, results, strict=True))
        return {
            register: memory[source] if view is None else view(memory[source])
            for register, source, view in self._views
        }

    def _trace(self, *arguments: jax.Array) -> list[jax.Array]:
        values = {
            register: argument.transpose(inverse(order))
            for (register, order), argument in zip(self._inputs, arguments, strict=True)
        }
        stored: dict[int, Any] = dict.fromkeys(self._stored)
        for call in self._calls:
            results = jaxpr_as_fun(call.traced)(*[values[r] for r in call.operands])
            for register, value in zip(call.results, results, strict=True):
                if register in stored:
                    # Users must read the very value that is shown. Without the barrier XLA
                    # rewrites across nodes: log(exp(100)) gives 100 where exp(100) shows inf.
                    order = self._orders[register]
                    stored[register] = _barrier(lax.transpose(value, order))
                    value = stored[register].transpose(inverse(order))
                values[register] = value
        return list(stored.values())


def _layouts(
    calls: Sequence[KernelCall], examples: Mapping[int, Any], weights: Container[int]
) -> dict[int, Layout]:
    orders = {register: order_of(array) for register, array in examples.items()}
    for call in reversed(calls):
        for index, register in enumerate(call.operands):
            # A matrix product reads either order at the same speed.
            if register in weights and len(orders[register]) > 2:
                orders[register] = order_asked(call.traced, index)
    layouts = {register: Layout(order) for register, order in orders.items()}
    for call in calls:
        results = result_layouts(call.traced, [layouts[r] for r in call.operands])
        layouts.update(zip(call.results, results, strict=True))
    return layouts


def _needed(calls: Sequence[KernelCall], results: Iterable[int]) -> list[KernelCall]:
    registers, needed = set(results), []
    for call in reversed(calls):
        if not registers.isdisjoint(call.results):
            registers.update(call.operands)
            needed.append(call)
    return needed[::-1]


def _viewer(shape: Sequence[int], order: Order, *, is_own: bool) -> Callable[[Any], Any] | None:
    """What shows a value in the memory that holds it, unless that is the value already."""
    if is_own and order == plain(len(order)):
        return None
    lying, back = [shape[axis] for axis in order], inverse(order)
    return lambda memory: memory.reshape(lying).transpose(back)
