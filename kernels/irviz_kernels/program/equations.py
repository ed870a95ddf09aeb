"""Traced kernels, laid end to end as one flat list of JAX primitives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from jax.extend.core import Literal, jaxpr_as_fun


@dataclass(eq=False)
class Tensor:
    """An input, a constant, or the result of an equation."""

    shape: tuple[int, ...]
    dtype: Any
    constant: Any = None


@dataclass(frozen=True, eq=False)
class Equation:
    """One use of a primitive."""

    primitive: Any
    params: dict[str, Any]
    operands: Sequence[Tensor]
    results: Sequence[Tensor]


class _Whole:
    """Stands for a primitive, and runs a closed jaxpr as it is."""

    name = "whole"
    multiple_results = True

    def __init__(self, traced: Any) -> None:
        self.bind = jaxpr_as_fun(traced)


def inline(traced: Any, operands: Sequence[Tensor], equations: list[Equation]) -> list[Tensor]:
    """Append the equations of a closed jaxpr, and of those it calls. Gives its results."""
    jaxpr = traced.jaxpr
    if jaxpr.effects:
        # No result leads to a print or to a write through a reference, so they would be dropped.
        results = list(map(_tensor, jaxpr.outvars))
        equations.append(Equation(_Whole(traced), {}, operands, results))
        return results
    tensors = dict(zip(jaxpr.invars, operands, strict=True))
    tensors.update(zip(jaxpr.constvars, map(_tensor, jaxpr.constvars, traced.consts), strict=True))

    def read(variables: Sequence[Any]) -> list[Tensor]:
        return [_tensor(v, v.val) if isinstance(v, Literal) else tensors[v] for v in variables]

    for step in jaxpr.eqns:
        if body := step.params.get("jaxpr" if step.primitive.name == "jit" else "call_jaxpr"):
            results = inline(body, read(step.invars), equations)
        else:
            results = list(map(_tensor, step.outvars))
            equations.append(Equation(step.primitive, step.params, read(step.invars), results))
        tensors.update(zip(step.outvars, results, strict=True))
    return read(jaxpr.outvars)


def needed_for(results: Iterable[Tensor], equations: Sequence[Equation]) -> list[Equation]:
    """The equations that lead to `results`."""
    tensors, needed = set(results), []
    for equation in reversed(equations):
        if not tensors.isdisjoint(equation.results):
            tensors.update(equation.operands)
            needed.append(equation)
    return needed[::-1]


def _tensor(variable: Any, constant: Any = None) -> Tensor:
    return Tensor(variable.aval.shape, variable.aval.dtype, constant)
