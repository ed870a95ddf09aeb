"""Loops, which Relay writes as recursive functions."""

from collections.abc import Callable, Iterable

from irviz.ir import Expr, Function, If, Let, Tuple, Var

__all__ = ["while_loop"]


def while_loop(
    cond: Callable[..., Expr],
    loop_vars: Iterable[Expr],
    loop_bodies: Callable[..., Iterable[Expr]],
) -> Let:
    """A function that replaces its arguments by `loop_bodies(*them)` while `cond(*them)` holds.

    Call it on the first values to get a tuple of the last. `loop_vars` give the names and types.
    """
    params = [
        Var(model.name_hint, model.type_annotation) if isinstance(model, Var) else Var(f"arg{n}")
        for n, model in enumerate(loop_vars)
    ]
    loop = Var("while_loop")
    trip = If(cond(*params), loop(*loop_bodies(*params)), Tuple(params))
    return Let(loop, Function(params, trip), loop)
