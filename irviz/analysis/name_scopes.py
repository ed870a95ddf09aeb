"""The name scope of an expression, such as `/encoder/layer.3/attention`."""

from irviz.ir import Expr, TupleGetItem


def name_scope(expr: Expr) -> tuple[str, ...]:
    """The parts of the node's name before the last. An output is in the scope of its node."""
    while isinstance(expr, TupleGetItem) and not (expr.span and expr.span.name):
        expr = expr.tuple_value
    name = expr.span.name if expr.span else ""
    return tuple(part for part in name.split("/")[:-1] if part)
