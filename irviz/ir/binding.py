"""Putting expressions in the place of variables."""

from collections import Counter
from collections.abc import Mapping

from irviz.ir.errors import IRVizError
from irviz.ir.expr import Constant, Expr, Function, Var, next_serial
from irviz.ir.rewriting import record_rewrite, substitute
from irviz.ir.tensor import TensorData
from irviz.ir.traversal import free_vars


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


def bind_tensors(function: Function, tensors: Mapping[str, TensorData]) -> Function:
    """`function` with a constant in place of each parameter named. Other names are ignored."""
    counts = Counter(param.name_hint for param in function.params)
    constants: dict[Expr, Expr] = {}
    for param in function.params:
        if param.name_hint in tensors:
            if counts[param.name_hint] > 1:
                raise IRVizError(f"cannot bind {param.name_hint!r}: several parameters have it")
            mark = next_serial()
            constants[param] = Constant(tensors[param.name_hint])
            record_rewrite(param, constants[param], mark)
    bound = substitute(function, constants)
    assert isinstance(bound, Function)
    return bound
