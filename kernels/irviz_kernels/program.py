"""Makes the kernel calls of one node into a function from NumPy arrays to NumPy arrays in C order.

NumPy runs it if that is exact and about as fast, and otherwise XLA compiles it. The choice depends
on the calls alone, so the same operands always give the same bits.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any, ClassVar, TypeAlias

import jax
import numpy as np

from irviz_kernels.device import on_cpu
from irviz_kernels.unstable import (
    Equation,
    Tensor,
    compiler_options,
    cpu_device,
    inline,
    scratch_bytes,
)
from irviz_kernels.unstable.on_host import HostStep, copier, host_steps
from irviz_kernels.unstable.products import with_products_in_blocks

Order: TypeAlias = tuple[int, ...] | None
abstract: Callable[[Sequence[int], Any], Any] = jax.ShapeDtypeStruct

# A program that writes no more than this, and reads no more, is fast without optimisation.
_SMALL_BYTES = 2**16
# XLA fuses what NumPy does in several passes. These many elements more take about half a
# millisecond, a hundredth of what compiling does.
_SPARE_ELEMENTS, _ELEMENTS_PER_STEP = 2**22, 2**14
# Compiled code takes memory mappings, of which a process may have only so many.
_KEPT_PROGRAMS = 2048
_compilers = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "irviz-compiler")
_with_code: deque["_Compiled"] = deque()


def is_abstract(array: Any) -> bool:
    """Whether `array` is only a shape and a dtype."""
    return isinstance(array, jax.ShapeDtypeStruct)


def picker(numbers: Sequence[int]) -> Callable[[list[Any]], Sequence[Any]]:
    """Picks the items at `numbers` from a list, without a step in Python."""
    if len(numbers) > 1:
        return itemgetter(*numbers)
    return itemgetter(slice(numbers[0], numbers[0] + 1) if numbers else slice(0))


@dataclass(frozen=True)
class KernelCall:
    """A kernel's closed jaxpr, with the numbers of the values that it reads and writes."""

    traced: Any
    operands: tuple[int, ...]
    results: tuple[int, ...]


class Weight:
    """An array that never changes, so it is placed on the device once, if a copy may be kept."""

    def __init__(self, array: Any, *, keeps_copy: bool = True) -> None:
        self._array = array
        self._keeps_copy = keeps_copy
        self._placed: dict[Order, Any] = {}

    def placed(self, order: Order) -> Any:
        """The array, transposed to `order` if there is one."""
        if order not in self._placed:
            array = self._array.transpose(order) if order else self._array
            # `device_put` does not pack types such as int4, and compiled code then refuses them.
            may_be_packed = array.dtype.kind == "V" and array.itemsize == 1
            if may_be_packed or not self._keeps_copy:
                return array
            self._placed[order] = jax.device_put(array, cpu_device())
        return self._placed[order]


class Program(ABC):
    """A function of the arrays that its calls read."""

    is_compiled: ClassVar[bool]

    @abstractmethod
    def prepare(self) -> None:
        """Have it compiled on another thread, if it needs that."""

    def scratch_bytes(self) -> int:
        """The memory that compiled code takes beside its results."""
        return 0

    @abstractmethod
    def run(self, arrays: Sequence[Any], weights: Mapping[int, Weight]) -> Sequence[Any]:
        """Its read-only results. `weights` stand for the `arrays` at their positions."""


@lru_cache(4 * _KEPT_PROGRAMS)
def program_for(
    calls: tuple[KernelCall, ...],
    inputs: tuple[Any, ...],
    weights: frozenset[int],
    wanted: tuple[int, ...],
) -> Program:
    """The one program for these calls. The abstract `inputs` are the values numbered first."""
    arguments = [Tensor(each.shape, each.dtype) for each in inputs]
    tensors = dict(enumerate(arguments))
    equations: list[Equation] = []
    for call in calls:
        written = inline(call.traced, [tensors[number] for number in call.operands], equations)
        tensors.update(zip(call.results, written, strict=True))
    results = [tensors[number] for number in wanted]
    equations = _needed_for(results, with_products_in_blocks(equations, results))
    steps = host_steps(equations, results)
    if steps is not None and _extra_work(equations, steps) <= _SPARE_ELEMENTS:
        return _OnHost(arguments, equations, steps, results)
    return _Compiled(arguments, equations, results, {arguments[number] for number in weights})


class _OnHost(Program):
    is_compiled = False

    def __init__(
        self,
        arguments: Sequence[Tensor],
        equations: Sequence[Equation],
        steps: Sequence[HostStep],
        results: Sequence[Tensor],
    ) -> None:
        read = [*(tensor for equation in equations for tensor in equation.operands), *results]
        constants = [tensor for tensor in dict.fromkeys(read) if tensor.constant is not None]
        written = [equation.results[0] for equation in equations]
        numbers = {tensor: n for n, tensor in enumerate([*arguments, *constants, *written])}
        self._constants = [np.array(tensor.constant, tensor.dtype) for tensor in constants]
        self._steps = [
            (step.compute, picker([numbers[tensor] for tensor in equation.operands]))
            for step, equation in zip(steps, equations, strict=True)
        ]
        self._results = [(numbers[tensor], copier(tensor)) for tensor in results]

    def prepare(self) -> None:
        pass

    def run(self, arrays: Sequence[Any], weights: Mapping[int, Weight]) -> Sequence[Any]:
        values = [*map(np.asarray, arrays), *self._constants]
        for compute, operands in self._steps:
            values.append(compute(*operands(values)))
        results = []
        for number, copy in self._results:
            array = values[number]
            results.append(result := array.view() if array.flags.c_contiguous else copy(array))
            result.setflags(write=False)
        return results


class _Compiled(Program):
    is_compiled = True

    def __init__(
        self,
        arguments: Sequence[Tensor],
        equations: Sequence[Equation],
        results: Sequence[Tensor],
        weights: Container[Tensor],
    ) -> None:
        # A weight is transposed once, when it is placed, and not on every run.
        moved = {e.operands[0]: e for e in equations if e.permutation and e.operands[0] in weights}
        self._equations = [each for each in equations if each not in moved.values()]
        read = {*results, *(tensor for each in self._equations for tensor in each.operands)}
        self._passed: dict[Tensor, tuple[int, Order]] = {}
        for number, tensor in enumerate(arguments):
            if tensor in read:
                self._passed[tensor] = number, None
            if tensor in moved:
                self._passed[moved[tensor].results[0]] = number, moved[tensor].permutation
        self._results, self._scratch_bytes = results, 0
        self._code: Any = None
        self._is_queued = False
        self._lock = threading.Lock()

    def prepare(self) -> None:
        if self._code is None and not self._is_queued:
            self._is_queued = True
            # If that fails, so does the run, which tries again.
            _compilers.submit(self._compiled)

    def scratch_bytes(self) -> int:
        if self._code is None:
            self._compiled()
        return self._scratch_bytes

    def run(self, arrays: Sequence[Any], weights: Mapping[int, Weight]) -> Sequence[Any]:
        arguments = [
            weights[number].placed(order) if number in weights else arrays[number]
            for number, order in self._passed.values()
        ]
        return [np.asarray(array) for array in (self._code or self._compiled())(*arguments)]

    def _compiled(self) -> Any:
        with self._lock:
            if (code := self._code) is None:
                is_small = max(_bytes(self._passed), _bytes(self._results)) <= _SMALL_BYTES
                # A new function each time, since JAX keeps code for as long as its function lives.
                jitted = jax.jit(
                    lambda *arrays: self._trace(arrays),
                    compiler_options=compiler_options(self._equations, is_small=is_small),
                )
                with on_cpu():
                    code = jitted.lower(
                        *[abstract(t.shape, t.dtype) for t in self._passed]
                    ).compile()
                self._scratch_bytes = scratch_bytes(code)
                self._code, self._is_queued = code, False
                _with_code.append(self)
                if len(_with_code) > _KEPT_PROGRAMS:
                    _with_code.popleft()._code = None
            return code

    def _trace(self, arguments: Sequence[Any]) -> list[Any]:
        arrays = dict(zip(self._passed, arguments, strict=True))
        for equation in self._equations:
            operands = [arrays.get(tensor, tensor.constant) for tensor in equation.operands]
            arrays.update(zip(equation.results, equation.apply(operands), strict=True))
        return [arrays.get(tensor, tensor.constant) for tensor in self._results]


def _needed_for(results: Iterable[Tensor], equations: Sequence[Equation]) -> list[Equation]:
    """The equations that lead to `results`."""
    tensors, needed = set(results), []
    for equation in reversed(equations):
        if not tensors.isdisjoint(equation.results):
            tensors.update(equation.operands)
            needed.append(equation)
    return needed[::-1]


def _extra_work(equations: Sequence[Equation], steps: Sequence[HostStep]) -> int:
    """The elements that NumPy goes through beyond one pass, which XLA would need too."""
    work = [(e.results[0].size, s.passes) for e, s in zip(equations, steps, strict=True)]
    total = sum(size * passes + _ELEMENTS_PER_STEP for size, passes in work)
    return total - max((size for size, passes in work if passes), default=0)


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)
