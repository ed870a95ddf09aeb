"""The short ways to write patterns."""

from collections.abc import Iterable, Mapping
from typing import Any

from irviz.ir import Expr, Op, Type, get_op
from irviz.patterns import language
from irviz.patterns.language import DFPattern


def wildcard() -> language.WildcardPattern:
    """Anything."""
    return language.WildcardPattern()


def is_op(op_name: str) -> language.ExprPattern:
    """The op of this name, such as "nn.relu" or "onnx.Relu". Call it to match a call."""
    return language.ExprPattern(get_op(op_name))


def is_expr(expr: Expr | Op) -> language.ExprPattern:
    """An expression that is structurally equal to `expr`."""
    return language.ExprPattern(expr)


def is_var(name: str = "") -> language.VarPattern:
    """A variable with this name, or with any."""
    return language.VarPattern(name)


def is_constant() -> language.ConstantPattern:
    """Any constant."""
    return language.ConstantPattern()


def is_tuple(fields: Iterable[DFPattern] | None) -> language.TuplePattern:
    """A tuple of these fields, or of any if None."""
    return language.TuplePattern(fields)


def is_tuple_get_item(
    tuple_value: DFPattern, index: int | None = None
) -> language.TupleGetItemPattern:
    """The field `index` of a tuple, or any field."""
    return language.TupleGetItemPattern(tuple_value, index)


def is_if(cond: DFPattern, true_branch: DFPattern, false_branch: DFPattern) -> language.IfPattern:
    """An If."""
    return language.IfPattern(cond, true_branch, false_branch)


def is_let(var: DFPattern, value: DFPattern, body: DFPattern) -> language.LetPattern:
    """A Let."""
    return language.LetPattern(var, value, body)


def has_type(ttype: Type, pattern: DFPattern | None = None) -> language.TypePattern:
    """`pattern`, or anything, of this type."""
    return (pattern or wildcard()).has_type(ttype)


def has_dtype(dtype: Any, pattern: DFPattern | None = None) -> language.DataTypePattern:
    """`pattern`, or anything, that is a tensor of this dtype."""
    return (pattern or wildcard()).has_dtype(dtype)


def has_shape(shape: Iterable[Any], pattern: DFPattern | None = None) -> language.ShapePattern:
    """`pattern`, or anything, that is a tensor of this shape."""
    return (pattern or wildcard()).has_shape(shape)


def has_attr(attrs: Mapping[str, Any], pattern: DFPattern | None = None) -> language.AttrPattern:
    """`pattern`, or anything, with these attributes."""
    return (pattern or wildcard()).has_attr(attrs)


def dominates(parent: DFPattern, path: DFPattern, child: DFPattern) -> language.DominatorPattern:
    """`child`, where every use of `parent` leads to it through nodes that match `path`."""
    return language.DominatorPattern(parent, path, child)
