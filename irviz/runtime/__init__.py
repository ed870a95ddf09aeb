"""Runs modules on the JAX kernels. JAX is imported only when something has to be computed."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from irviz.ir import Array, Expr, Function, IRModule, Op
from irviz.ir.collector import full_collections_paused
from irviz.ir.interrupts import uninterrupted
from irviz.ir.module import as_module
from irviz.ir.tensor import NDArray
from irviz.runtime.errors import CancelledError, check_types, reported
from irviz.runtime.inputs import bind_inputs, check_inputs
from irviz.runtime.lazy_values import Values
from irviz.runtime.limits import DEFAULT_CACHE_BYTES, claim_memory
from irviz.runtime.samples import sample_inputs, sample_sizes
from irviz.runtime.value import Failure, Value, map_arrays, size_in_bytes, to_host

__all__ = [
    "CancelledError",
    "NDArray",
    "Values",
    "call_function",
    "check_inputs",
    "evaluate_op",
    "run",
    "sample_inputs",
    "sample_sizes",
    "values",
]


@full_collections_paused()
def run(
    mod: IRModule | Expr,
    feed: Mapping[str, Any] | None = None,
    *,
    function: str = "main",
    fallback: bool = True,
) -> list[Value]:
    """Run `mod` on the CPU and return a list of NumPy arrays, one per output.

    `feed` maps input names to arrays. One that would lose information in a cast is refused. With
    `fallback`, an ONNX op that has no kernel here runs in ONNX Runtime, if that is installed.
    """
    module = as_module(mod)
    check_types(module)
    inputs = check_inputs(module, feed, function=function)
    result = _result(module, module[function], bind_inputs(module[function], inputs), fallback)
    return list(result) if isinstance(result, tuple) else [result]


def values(
    mod: IRModule | Expr,
    feed: Mapping[str, Any] | None = None,
    *,
    function: str = "main",
    fallback: bool = True,
    cache_bytes: int = DEFAULT_CACHE_BYTES,
) -> Values:
    """Every tensor of `mod` on these inputs, by ID or name: `values(mod, feed)[12]`.

    Nothing runs until a value is asked for. Values stay in memory up to `cache_bytes`. If a node
    fails, asking for it or for one downstream raises, and the others keep their values.
    """
    return Values(
        as_module(mod), feed, function=function, fallback=fallback, cache_bytes=cache_bytes
    )


def call_function(
    module: IRModule, function: Function, arguments: Sequence[Value], *, fallback: bool = True
) -> Value:
    """Call a function on values that are not checked. `module` resolves its global variables."""
    given: dict[Expr, Value] = dict(zip(function.params, map(to_host, arguments), strict=True))
    return _result(module, function, given, fallback)


def _result(
    module: IRModule, function: Function, given: dict[Expr, Value], fallback: bool
) -> Value:
    with uninterrupted():
        from irviz.runtime.machine import Machine, block_of

    result = Machine(module, fallback).evaluate(block_of(function), function.body, given)
    if isinstance(result, Failure):
        raise reported(result, module, function)
    claim_memory(size_in_bytes(result))
    return map_arrays(result, partial(np.array, order="C"))


def evaluate_op(op: Op, operands: Sequence[Value], attrs: Mapping[str, Any] | None = None) -> Value:
    """The result of one op on NumPy arrays."""
    with uninterrupted():
        from irviz.runtime.machine import Machine
        from irviz_kernels.device import on_cpu

    machine = Machine(IRModule(), fallback=False)
    with on_cpu():
        result = machine.apply(op, to_host(list(operands)), op.complete(attrs))
    # The result may be a view of an operand, which its owner may go on to change.
    return map_arrays(
        result, lambda a: np.array(a, order="C", copy=_may_change(a, operands) or None)
    )


def _may_change(array: Array, operands: Sequence[Value]) -> bool:
    owned: list[Array] = []
    map_arrays(list(operands), owned.append)
    shared = (each for each in owned if np.may_share_memory(array, each))
    return any(each.flags.writeable for each in (array, *shared))
