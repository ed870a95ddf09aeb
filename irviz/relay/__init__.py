"""Relay under TVM's names: after `import irviz as tvm; from irviz import relay`, its code runs."""

from irviz.dialects.relay.params import load_param_dict, save_param_dict
from irviz.ir import Function
from irviz.ir.functor import ExprFunctor, ExprMutator, ExprVisitor
from irviz.ir.out_of_scope import missing_names
from irviz.ir.scope_builder import ScopeBuilder
from irviz.relay import op
from irviz.relay.base import SourceName, Span
from irviz.relay.executor import create_executor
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
from irviz.relay.module import Module
from irviz.relay.op import *  # noqa: F403
from irviz.relay.parser import fromtext, parse, parse_expr
from irviz.relay.ty import Any, FuncType, IncompleteType, TensorType, TupleType, Type, scalar_type

__all__ = [
    "Any", "Call", "Constant", "Expr", "ExprFunctor", "ExprMutator", "ExprVisitor", "FuncType",
    "Function", "GlobalVar", "If", "IncompleteType", "Let", "Module", "ScopeBuilder", "SourceName",
    "Span", "TensorType", "Tuple", "TupleGetItem", "TupleType", "TupleWrapper", "Type", "Var",
    "bind", "const", "create_executor", "fromtext", "load_param_dict", "op", "parse", "parse_expr",
    "save_param_dict", "scalar_type", "var",
]  # fmt: skip
__all__ += op.__all__

_SUBMODULES = (
    "analysis", "annotation", "build_module", "dataflow_pattern", "expr_functor", "frontend",
    "function", "image", "loops", "nn", "scope_builder", "testing", "transform",
)  # fmt: skip
__getattr__ = missing_names(__name__, _SUBMODULES)


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "expr", "parser", "ty"]
