"""The patterns. One pattern object stands for one node: use it twice to ask for the same node."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from irviz.ir import Attrs, Expr, IRModule, Op, Type
from irviz.ir.dims import as_dim
from irviz.ir.dtypes import dtype_name
from irviz.ir.errors import IRVizError
from irviz.ir.operator import op_for

if TYPE_CHECKING:
    from irviz.patterns.search import Explanation


class DFPattern:
    """A description of a piece of a graph, from its result back. Compares by identity."""

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        """The patterns that this one is made of."""
        return ()

    def __call__(self, *args: DFPattern | None) -> CallPattern:
        """A call of this with these operands. A lone None takes any operands."""
        return CallPattern(self, None if args == (None,) else args)

    def __or__(self, other: DFPattern) -> AltPattern:
        return AltPattern(self, other)

    def __add__(self, other: DFPattern) -> CallPattern:
        return ExprPattern(op_for("+"))(self, other)

    def __sub__(self, other: DFPattern) -> CallPattern:
        return ExprPattern(op_for("-"))(self, other)

    def __mul__(self, other: DFPattern) -> CallPattern:
        return ExprPattern(op_for("*"))(self, other)

    def __truediv__(self, other: DFPattern) -> CallPattern:
        return ExprPattern(op_for("/"))(self, other)

    def has_attr(self, attrs: Mapping[str, Any]) -> AttrPattern:
        """This, where the call, function or op also has these attributes."""
        return AttrPattern(self, attrs)

    def has_type(self, ttype: Type) -> TypePattern:
        """This, where it also has this type."""
        return TypePattern(self, ttype)

    def has_dtype(self, dtype: Any) -> DataTypePattern:
        """This, where it is also a tensor of this dtype."""
        return DataTypePattern(self, dtype)

    def has_shape(self, shape: Iterable[Any]) -> ShapePattern:
        """This, where it is also a tensor of this shape."""
        return ShapePattern(self, shape)

    def optional(self, option_constructor: Callable[[DFPattern], DFPattern]) -> AltPattern:
        """This, or what `option_constructor` makes of it."""
        return self | option_constructor(self)

    def dominates(self, parent: DFPattern, path: DFPattern | None = None) -> DominatorPattern:
        """This, where every use of `parent` leads here through nodes that match `path`."""
        return DominatorPattern(parent, path or WildcardPattern(), self)

    def match(self, expr: Expr | Op) -> bool:
        """Whether `expr` itself matches. `irviz.find` looks for matches anywhere."""
        from irviz.patterns.search import match

        return match(self, expr)

    def explain(
        self, program: IRModule | Expr, key: int | str | None = None, *, function: str = "main"
    ) -> Explanation:
        """Which part of this fails on which node, at the ID or name `key` or else at the result."""
        from irviz.patterns.search import explain

        return explain(self, program, key, function=function)

    def partition(
        self,
        expr: Expr,
        attrs: Mapping[str, Any] | None = None,
        check: Callable[[Expr], bool] | None = None,
    ) -> Expr:
        """`expr` with each match that passes `check` moved into a function with `attrs`."""
        from irviz.patterns.partitioning import partition

        return partition(self, expr, attrs, check)

    def __repr__(self) -> str:
        from irviz.patterns.spelling import spell

        return spell(self)


class WildcardPattern(DFPattern):
    """Anything."""

    def __init__(self) -> None:
        self.pattern: DFPattern | None = None

    def redirect_to(self, pat: DFPattern) -> None:
        """Stand for `pat` from now on. `pat` may hold this wildcard, and so repeat itself."""
        self.pattern = _pattern(pat)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return () if self.pattern is None else (self.pattern,)


class ExprPattern(DFPattern):
    """An op, or an expression that is structurally equal to `expr`."""

    def __init__(self, expr: Expr | Op) -> None:
        if not isinstance(expr, Expr | Op):
            raise IRVizError(f"is_expr takes an expression or an op, not {type(expr).__name__}")
        self.expr = expr


class VarPattern(DFPattern):
    """A variable with this name, or with any if it is empty."""

    def __init__(self, name_hint: str = "") -> None:
        self.name = name_hint


class ConstantPattern(DFPattern):
    """Any constant."""


class CallPattern(DFPattern):
    """A call. `args` of None takes any operands."""

    def __init__(self, op: DFPattern, args: Iterable[DFPattern | None] | None) -> None:
        self.op, self.args = _pattern(op), _patterns(args)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return self.op, *(self.args or ())


class FunctionPattern(DFPattern):
    """A function. `params` of None takes any parameters."""

    def __init__(self, params: Iterable[DFPattern] | None, body: DFPattern) -> None:
        self.params, self.body = _patterns(params), _pattern(body)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return *(self.params or ()), self.body


class TuplePattern(DFPattern):
    """A tuple. `fields` of None takes any fields."""

    def __init__(self, fields: Iterable[DFPattern] | None) -> None:
        self.fields = _patterns(fields)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return self.fields or ()

    def __getitem__(self, index: int) -> DFPattern:
        return self.parts[index]


class TupleGetItemPattern(DFPattern):
    """A field of a tuple. An `index` of None or -1 takes any field."""

    def __init__(self, tuple_value: DFPattern, index: int | None = None) -> None:
        self.tuple, self.index = _pattern(tuple_value), -1 if index is None else index

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return (self.tuple,)


class IfPattern(DFPattern):
    """An If."""

    def __init__(self, cond: DFPattern, true_branch: DFPattern, false_branch: DFPattern) -> None:
        self.cond = _pattern(cond)
        self.true_branch, self.false_branch = _pattern(true_branch), _pattern(false_branch)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return self.cond, self.true_branch, self.false_branch


class LetPattern(DFPattern):
    """A Let."""

    def __init__(self, var: DFPattern, value: DFPattern, body: DFPattern) -> None:
        self.var, self.value, self.body = _pattern(var), _pattern(value), _pattern(body)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return self.var, self.value, self.body


class AltPattern(DFPattern):
    """`left`, or failing that `right`."""

    def __init__(self, left: DFPattern, right: DFPattern) -> None:
        self.left, self.right = _pattern(left), _pattern(right)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return self.left, self.right


class DominatorPattern(DFPattern):
    """`child`, where every use of `parent` leads to it through nodes that match `path`."""

    def __init__(self, parent: DFPattern, path: DFPattern, child: DFPattern) -> None:
        self.parent, self.path, self.child = _pattern(parent), _pattern(path), _pattern(child)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return self.parent, self.path, self.child


class ConditionPattern(DFPattern):
    """`pattern`, with one more condition on the same node."""

    def __init__(self, pattern: DFPattern) -> None:
        self.pattern = _pattern(pattern)

    @property
    def parts(self) -> tuple[DFPattern, ...]:
        return (self.pattern,)


class TypePattern(ConditionPattern):
    """`pattern`, of this type."""

    def __init__(self, pattern: DFPattern, ttype: Type) -> None:
        super().__init__(pattern)
        self.type = ttype


class DataTypePattern(ConditionPattern):
    """`pattern`, a tensor of this dtype."""

    def __init__(self, pattern: DFPattern, dtype: Any) -> None:
        super().__init__(pattern)
        self.dtype = dtype_name(dtype)


class ShapePattern(ConditionPattern):
    """`pattern`, a tensor of this shape. A string in it names a dimension."""

    def __init__(self, pattern: DFPattern, shape: Iterable[Any]) -> None:
        super().__init__(pattern)
        self.shape = [as_dim(size) for size in shape]


class AttrPattern(ConditionPattern):
    """`pattern`, with these attributes."""

    def __init__(self, pattern: DFPattern, attrs: Mapping[str, Any]) -> None:
        super().__init__(pattern)
        self.attrs = Attrs(attrs)


def sub_patterns(pattern: DFPattern) -> list[DFPattern]:
    """Every pattern in `pattern`, once, with parts before the whole."""
    order: list[DFPattern] = []
    seen = {pattern}
    pending = [(pattern, iter(pattern.parts))]
    while pending:
        whole, parts = pending[-1]
        if (part := next((part for part in parts if part not in seen), None)) is None:
            order.append(whole)
            pending.pop()
        else:
            seen.add(part)
            pending.append((part, iter(part.parts)))
    return order


def _pattern(value: object) -> DFPattern:
    if isinstance(value, DFPattern):
        return value
    advice = ": wrap it in is_expr" if isinstance(value, Expr | Op) else ""
    raise IRVizError(f"a pattern is made of patterns, not of {type(value).__name__}{advice}")


def _patterns(values: Iterable[object] | None) -> tuple[DFPattern, ...] | None:
    return None if values is None else tuple(map(_pattern, values))
