"""Builders for the ops that make a tensor from a few numbers, or from another's shape."""

from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr
from irviz.ir.operator import REQUIRED
from irviz.relay.op.arguments import dtype_attr, operand
from irviz.relay.op.builder import builder

zeros = builder(ops.zeros, dynamic={"shape": None}, dtype=REQUIRED)
ones = builder(ops.ones, dynamic={"shape": None}, dtype=REQUIRED)
full = builder(ops.full, dynamic={"shape": None}, shape=())
full_like = builder(ops.full_like)
shape_of = builder(ops.shape_of, dtype="int32")
ndarray_size = builder(ops.ndarray_size, dtype="int32")
one_hot = builder(ops.one_hot, dynamic={"depth": 0}, depth=REQUIRED, axis=REQUIRED, dtype=REQUIRED)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = "float32") -> Call:
    """The numbers from `start` up to `stop`, `step` apart. One argument is the stop."""
    if stop is None:
        start, stop = 0, start
    dtype = dtype_attr(dtype)
    bounds = start, stop, 1 if step is None else step
    return ops.arange(*[operand(bound, dtype) for bound in bounds], dtype=dtype)


def trilu(data: Expr, k: Any, upper: bool = True) -> Call:
    """The matrices of `data`, zero below their diagonal `k`, or above it if not `upper`."""
    return ops.trilu(data, operand(k, "int32"), upper=upper)
