"""Computes a node as IEEE arithmetic does. Our kernels take a subnormal float for 0."""

from collections.abc import Callable

import numpy as np

from irviz import runtime
from irviz.debug.nan.taints import tensors_in
from irviz.ir import Array, Call, Expr, Op
from irviz.ir.errors import IRVizError
from irviz.runtime.value import Value, is_tensor, map_arrays

_FLUSHED = ("float32", "bfloat16")
_SMALLEST_NORMAL = 2.0**-126
# How many nodes back a zero is followed.
_DEPTH = 8


def with_subnormals(call: Call, result: Value, value_of: Callable[[Expr], Value]) -> Value:
    """`result`, if no operand of `call` lost a subnormal. `value_of` gives None for no value."""
    known: dict[Expr, Value] = {}

    def restored(node: Expr, depth: int) -> Value:
        if node not in known:
            known[node] = value = value_of(node)
            if depth and _is_flushed(value) and not value.all():
                again = recomputed(node, value, depth - 1)
                known[node] = np.where((value == 0) & _is_subnormal(again), again, value)
        return known[node]

    def recomputed(node: Expr, value: Array, depth: int) -> Array:
        if not (isinstance(node, Call) and isinstance(node.op, Op)) or node.op.is_random:
            return value
        operands = [restored(arg, depth) for arg in node.args]
        if any(operand is None or callable(operand) for operand in operands):
            return value
        if node is call and not any(_is_subnormal(t).any() for t in tensors_in(operands)):
            return value
        try:
            wide = runtime.evaluate_op(node.op, map_arrays(operands, _widened), node.attrs)
        except IRVizError:
            return value
        with np.errstate(all="ignore"):
            return np.asarray(wide).astype(value.dtype)

    if not _is_flushed(result):
        return result
    again = recomputed(call, result, _DEPTH)
    is_mended = ~np.isfinite(result) & np.isfinite(again)
    return np.where(is_mended, again, result) if is_mended.any() else result


def _is_flushed(value: Value) -> bool:
    return is_tensor(value) and value.dtype.name in _FLUSHED


def _is_subnormal(tensor: Array) -> Array:
    if not _is_flushed(tensor):
        return np.asarray(False)
    return np.asarray((tensor != 0) & (abs(tensor) < _SMALLEST_NORMAL))


def _widened(tensor: Array) -> Array:
    return tensor.astype(np.float64) if _is_flushed(tensor) else tensor
