"""The IR: types, dimensions, expressions, modules and ops. It imports no other part of irviz."""

from typing import TYPE_CHECKING

from irviz.ir.attrs import Attrs, BodyRef
from irviz.ir.dialect import Dialect, FileFormat
from irviz.ir.dims import ANY, Any, Dim, Shape, SymbolicDim, symbol
from irviz.ir.equality import structural_equal, structural_hash
from irviz.ir.expr import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Tuple,
    TupleGetItem,
    Var,
)
from irviz.ir.facts import Fact
from irviz.ir.module import IRModule
from irviz.ir.operand import Operand
from irviz.ir.operator import Fusion, Op, composite_op, get_op, op
from irviz.ir.out_of_scope import missing_names
from irviz.ir.provenance import Span
from irviz.ir.scopes import free_vars
from irviz.ir.source import Source
from irviz.ir.tensor import Array, NDArray, TensorData
from irviz.ir.traits import Family, Trait
from irviz.ir.traversal import post_order
from irviz.ir.tvm_names import BaseFunc, RelayExpr, SourceName, assert_structural_equal, make_node
from irviz.ir.types import (
    UNKNOWN,
    FuncType,
    OptionalType,
    SequenceType,
    TensorType,
    TupleType,
    Type,
    UnknownType,
)

__all__ = [
    "ANY", "UNKNOWN", "Any", "Array", "Attrs", "BaseFunc", "BodyRef", "Call", "Constant", "Dialect",
    "Dim", "Expr", "Fact", "Family", "FileFormat", "FuncType", "Function", "Fusion", "GlobalVar",
    "IRModule", "If", "Let", "NDArray", "Op", "Operand", "OptionalType", "RelayExpr",
    "SequenceType", "Shape", "Source", "SourceName",
    "Span", "SymbolicDim", "TensorData", "TensorType",
    "Trait", "Tuple", "TupleGetItem", "TupleType", "Type", "UnknownType", "Var",
    "assert_structural_equal", "composite_op", "free_vars", "get_op", "make_node", "op",
    "post_order", "structural_equal", "structural_hash", "symbol",
]  # fmt: skip

if not TYPE_CHECKING:
    __getattr__ = missing_names(__name__, submodules=("instrument", "transform"))
