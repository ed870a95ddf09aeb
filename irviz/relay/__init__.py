"""Relay under TVM's names: after `import irviz as tvm; from irviz import relay`, its code runs."""

from importlib import import_module
from typing import Any as AnyValue

from irviz.ir import Function
from irviz.ir.functor import ExprFunctor, ExprMutator, ExprVisitor
from irviz.ir.scope_builder import ScopeBuilder
from irviz.relay.expr import (
    Call,
    Constant,
    Expr,
    GlobalVar,
    If,
    Let,
    Tuple,
    TupleGetItem,
    TupleWrapper,
    Var,
    bind,
    const,
    var,
)
from irviz.relay.out_of_scope import refuse_missing_names
from irviz.relay.ty import Any, FuncType, TensorType, TupleType, Type, scalar_type

__all__ = [
    "Any", "Call", "Constant", "Expr", "ExprFunctor", "ExprMutator", "ExprVisitor", "FuncType",
    "Function", "GlobalVar", "If", "Let", "ScopeBuilder", "TensorType", "Tuple", "TupleGetItem",
    "TupleType", "TupleWrapper", "Type", "Var", "bind", "const", "scalar_type", "var",
]  # fmt: skip

_SUBMODULES = (
    "analysis", "build_module", "dataflow_pattern", "expr_functor", "frontend", "function", "image",
    "nn", "op", "parser", "scope_builder", "testing", "transform",
)  # fmt: skip
_HOMES = {
    "Module": "irviz.relay.module",
    "create_executor": "irviz.relay.executor",
    "fromtext": "irviz.relay.parser",
    "load_param_dict": "irviz.formats.params",
    "parse": "irviz.relay.parser",
    "parse_expr": "irviz.relay.parser",
    "save_param_dict": "irviz.formats.params",
}


def __getattr__(name: str) -> AnyValue:
    if name in _SUBMODULES:
        return import_module(f"irviz.relay.{name}")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if not name.startswith("_") and name in (op := import_module("irviz.relay.op")).__all__:
        return getattr(op, name)
    return refuse_missing_names(__name__)(name)
