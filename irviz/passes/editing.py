"""Small things that several passes do to a graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeGuard

import numpy as np

from irviz.ir import (
    UNKNOWN,
    Call,
    Constant,
    Expr,
    Function,
    IRModule,
    Let,
    Op,
    TupleType,
    Type,
    post_order,
)
from irviz.ir.collector import collector_paused
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.types import tensor_types_in
from irviz.passes.context import PassInfo
from irviz.passes.manager import FunctionPass, Pass


def for_each_function(
    name: str, opt_level: int, rewrite: Callable[[Function, IRModule], Expr]
) -> Pass:
    """The pass that applies `rewrite` to every function of a module."""

    @collector_paused()
    def transform(function: Function, module: IRModule, context: object) -> Function:
        result = rewrite(function, module)
        assert isinstance(result, Function)
        return result

    return FunctionPass(transform, PassInfo(opt_level, name))


def op_name(node: Expr) -> str:
    """The name of the op that `node` calls, or "" if it is anything else."""
    return node.op.name if isinstance(node, Call) and isinstance(node.op, Op) else ""


def calls(node: Expr, *names: str) -> TypeGuard[Call]:
    """Whether `node` is a call of one of these ops."""
    return op_name(node) in names


def is_onnx(node: Expr) -> bool:
    """Whether `node` is a call of an ONNX op."""
    return op_name(node).startswith("onnx.")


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


def redirect(root: Expr, targets: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    """What each node under `root` becomes when the keys of `targets` give way to their values.

    Unlike a substitution, this goes on into the targets, which are parts of the same graph.
    """

    def children(node: Expr) -> Sequence[Expr]:
        return (targets[node],) if node in targets else node.children

    done: dict[Expr, Expr] = {}
    for old in post_order(root, children=children):
        operands = [done[child] for child in children(old)]
        done[old] = operands[0] if old in targets else old.with_children(operands)
    return done


def bound_by(node: Expr) -> Sequence[Expr]:
    """The variables that `node` binds."""
    if isinstance(node, Let):
        return (node.var,)
    return node.params if isinstance(node, Function) else ()
