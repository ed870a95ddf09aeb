"""Small things that several passes do to a graph."""

from collections.abc import Callable
from typing import TypeGuard

import numpy as np

from irviz.ir import (
    UNKNOWN,
    Call,
    Constant,
    Expr,
    Function,
    IRModule,
    Op,
    TupleType,
    Type,
)
from irviz.ir.collector import collector_paused
from irviz.ir.defaults import defaults_in, with_defaults
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.types import tensor_types_in
from irviz.passes.context import PassContext, PassInfo
from irviz.passes.manager import FunctionPass, Pass
from irviz.passes.snapshot import Snapshot


def for_each_function(
    name: str, opt_level: int, rewrite: Callable[[Function, Snapshot], Expr]
) -> Pass:
    """The pass that applies `rewrite` to every function of a module."""

    def transform(function: Function, module: IRModule, context: object) -> Function:
        result = rewrite(function, Snapshot.of(module))
        assert isinstance(result, Function)
        return result if result is function else with_defaults(defaults_in(function), result)

    return _SnapshotPass(transform, PassInfo(opt_level, name))


class _SnapshotPass(FunctionPass):
    @collector_paused()
    def _apply(self, module: IRModule, context: PassContext) -> IRModule:
        module.update(self._rewritten(Snapshot.of(module), context))
        return module


def op_name(node: Expr) -> str:
    """The name of the op that `node` calls, or "" if it is anything else."""
    return node.op.name if isinstance(node, Call) and isinstance(node.op, Op) else ""


def calls(node: Expr, *names: str) -> TypeGuard[Call]:
    """Whether `node` is a call of one of these ops."""
    return op_name(node) in names


def is_stored(node: Expr) -> bool:
    """Whether `node` calls an op of a dialect that mirrors its files, as ONNX does."""
    return isinstance(node, Call) and isinstance(node.op, Op) and node.op.dialect.mirrors_files


def is_primitive(node: Expr) -> bool:
    """Whether `node` is a function that FuseOps made."""
    return isinstance(node, Function) and bool(node.attrs.get("Primitive"))


def is_static(type_: Type) -> bool:
    """Whether every size in `type_` is a number."""
    if isinstance(type_, TupleType):
        return all(map(is_static, type_.fields))
    return type_ != UNKNOWN and all(tensor.is_static for tensor in tensor_types_in(type_))


def scalar(value: float, dtype: str) -> Constant:
    """A constant of rank zero."""
    return Constant(np.array(value, numpy_dtype(dtype)))
