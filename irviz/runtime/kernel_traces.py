"""What a kernel does on operands of given types, worked out once for all the nodes alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from irviz.ir import Array, Attrs, Op, TensorType, Type
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import UnsupportedError
from irviz.runtime.evaluator import kernel_of
from irviz.runtime.value import Value, type_of
from irviz_kernels.program import abstract

_KEPT_TRACES = 8192
# XLA computes these powers many times faster if it knows the exponent.
_EXPONENTS = frozenset({2, 3, 0.5, -0.5, -1, -2})


@dataclass(frozen=True)
class _Known:
    """An array that is part of the trace. Compares by content."""

    array: Array = field(compare=False)
    content: tuple[Any, ...]


def is_simplifying(array: Array) -> bool:
    """Whether code that has this operand built in is worth compiling."""
    return array.size == 1 and array.dtype.kind in "fi" and array.item() in _EXPONENTS


def abstract_value(type_: Any) -> Any:
    """What JAX takes for an array of a static tensor type."""
    return abstract(type_.concrete_shape, numpy_dtype(type_.dtype))


def traced_kernel(op: Op, attrs: Attrs, operands: Sequence[Value]) -> tuple[Any, Type]:
    """The kernel's closed jaxpr, and the type of its result.

    The operands are types, arrays, or tuples of those. The types are the jaxpr's arguments.
    """
    # Ops compare by name, but one that is declared again must be traced again.
    return _traced(op, id(op), attrs, tuple(map(_hashable, operands)))


def _hashable(operand: Value) -> Any:
    if isinstance(operand, tuple):
        return tuple(map(_hashable, operand))
    if isinstance(operand, TensorType):
        return operand
    array = np.asarray(operand)
    return _Known(array, (array.shape, array.dtype, array.tobytes()))


@lru_cache(_KEPT_TRACES)
def _traced(op: Op, _: int, attrs: Attrs, operands: tuple[Any, ...]) -> tuple[Any, Type]:
    leaves, nesting = jax.tree.flatten(operands)
    shapes = [abstract_value(leaf) for leaf in leaves if not isinstance(leaf, _Known)]

    def invoke(*arrays: Value) -> Value:
        remaining = iter(arrays)
        filled = [leaf.array if isinstance(leaf, _Known) else next(remaining) for leaf in leaves]
        arguments = [
            value if index in op.static_operands else jax.tree.map(jax.numpy.asarray, value)
            for index, value in enumerate(jax.tree.unflatten(nesting, filled))
        ]
        result = kernel_of(op)(*arguments, **attrs)
        return tuple(result) if isinstance(result, list) else result

    traced, result = jax.make_jaxpr(invoke, return_shape=True)(*shapes)
    for array in jax.tree.leaves((shapes, result)):
        # XLA does not raise for these: it aborts the process.
        if array.dtype.name.startswith("float6_"):
            raise UnsupportedError(f"irviz cannot compute {op} on {array.dtype.name}")
    return traced, type_of(result)
