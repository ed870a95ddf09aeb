"""Putting expressions in the place of variables."""

from collections.abc import Mapping

from irviz.ir.errors import IRVizError
from irviz.ir.expr import Expr, Function, Var
from irviz.ir.rewriting import substitute
from irviz.ir.scopes import free_vars


def bind(expr: Expr, binds: Mapping[Var, Expr]) -> Expr:
    """`expr` with each variable of `binds` replaced by its expression.

    A function loses the parameters that are bound, and gains the variables that come in with them.
    """
    for variable, value in binds.items():
        if not (isinstance(variable, Var) and isinstance(value, Expr)):
            raise IRVizError(
                "bind takes a mapping from variables to expressions, "
                f"not from {type(variable).__name__} to {type(value).__name__}"
            )
    bound = substitute(expr, dict(binds.items()))
    if not isinstance(bound, Function):
        return bound
    already_free = set(free_vars(expr))
    arrived = [variable for variable in free_vars(bound) if variable not in already_free]
    return bound.replace(params=[*bound.params, *arrived]) if arrived else bound
