"""The name scope of an expression, such as `/encoder/layer.3/attention`."""

import re

from irviz.ir import Expr, TupleGetItem

# An index stays with the list that it counts in, as in `layer.3`.
_BETWEEN_MODULES = re.compile(r"(?<=\d)\.|\.(?!\d+(?:\.|$))")


def name_scope(expr: Expr) -> tuple[str, ...]:
    """Its module's path, or else its name's parts but the last. An output goes with its node."""
    while isinstance(expr, TupleGetItem) and not (expr.span and expr.span.name):
        expr = expr.tuple_value
    # A gradient folds apart from the module that it is of, and its name says where.
    if expr.span and expr.span.scope and not expr.span.phase:
        return tuple(_BETWEEN_MODULES.split(expr.span.scope))
    name = expr.span.name if expr.span else ""
    return tuple(part for part in name.split("/")[:-1] if part)
