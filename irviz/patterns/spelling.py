"""A pattern as the Python that would make it."""

from collections.abc import Sequence

from irviz.ir import Op
from irviz.patterns import language as patterns
from irviz.patterns.language import DFPattern

# A pattern may hold itself, and one with shared parts doubles in length at every level.
_DEEPEST_SPELT = 8


def spell(pattern: DFPattern, depth: int = _DEEPEST_SPELT) -> str:
    """The text of `pattern`, with `...` for what lies deeper than `depth`."""

    def of(*parts: DFPattern) -> str:
        return ", ".join(spell(part, depth - 1) if depth else "..." for part in parts)

    def listed(parts: Sequence[DFPattern] | None) -> str:
        return "None" if parts is None else f"[{of(*parts)}]"

    match pattern:
        case patterns.ExprPattern(expr=Op(name=name)):
            return f"is_op({name!r})"
        case patterns.ExprPattern():
            return f"is_expr({str(pattern.expr).strip().splitlines()[-1]})"
        case patterns.VarPattern():
            return f"is_var({pattern.name!r})" if pattern.name else "is_var()"
        case patterns.ConstantPattern():
            return "is_constant()"
        case patterns.CallPattern():
            return f"{of(pattern.op)}({'None' if pattern.args is None else of(*pattern.args)})"
        case patterns.FunctionPattern():
            return f"FunctionPattern({listed(pattern.params)}, {of(pattern.body)})"
        case patterns.TuplePattern():
            return f"is_tuple({listed(pattern.fields)})"
        case patterns.TupleGetItemPattern():
            index = "" if pattern.index == -1 else f", {pattern.index}"
            return f"is_tuple_get_item({of(pattern.tuple)}{index})"
        case patterns.IfPattern():
            return f"is_if({of(*pattern.parts)})"
        case patterns.LetPattern():
            return f"is_let({of(*pattern.parts)})"
        case patterns.AltPattern():
            return f"({of(pattern.left)} | {of(pattern.right)})"
        case patterns.DominatorPattern():
            return f"dominates({of(*pattern.parts)})"
        case patterns.TypePattern():
            return f"{of(pattern.pattern)}.has_type({pattern.type})"
        case patterns.DataTypePattern():
            return f"{of(pattern.pattern)}.has_dtype({pattern.dtype!r})"
        case patterns.ShapePattern():
            return f"{of(pattern.pattern)}.has_shape({pattern.shape})"
        case patterns.AttrPattern():
            return f"{of(pattern.pattern)}.has_attr({dict(pattern.attrs)})"
    return "wildcard()"
