"""All that leans on parts of JAX that may change in any release.

Those are its CPU client, XLA's options and reports, and jaxprs: their structure, and the names and
parameters of their primitives. The linter keeps JAX's unstable modules out of every other file.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
from jax.extend.core import Literal, jaxpr_as_fun
from jaxlib import xla_client

# Eigen takes three quarters of YNNPACK's time for fewer columns, on this many elements or more.
_FEW_COLUMNS, _MANY_ELEMENTS = 64, 2**19
# By the name of a jitted function, what computes the same from NumPy arrays into `out`.
numpy_forms: dict[str, Callable[..., Any]] = {}


@cache
def cpu_device() -> Any:
    """The device on which every array of the kernels lives.

    `jax.devices("cpu")` would start every backend, a GPU's too, and fix the user's platform
    settings for the rest of the process. A separate client starts none of them.
    """
    client: Any = xla_client.make_cpu_client(asynchronous=False)
    return client.devices()[0]


def compiler_options(equations: Sequence[Equation], *, is_small: bool) -> dict[str, Any]:
    """XLA's options for one compilation. On small arrays, optimising costs more than it saves."""
    options: dict[str, Any] = {
        # Higher levels take longer and run no faster.
        "xla_backend_optimization_level": 0 if is_small else 1,
        # Several programs compile at once already.
        "xla_cpu_parallel_codegen_split_count": 1,
    }
    if jax.__version_info__ < (0, 11):
        # The older code generator compiles faster. Later releases have only the new one.
        options["xla_cpu_use_fusion_emitters"] = False
    if jax.__version_info__ >= (0, 10) and any(map(_is_faster_in_eigen, equations)):
        options["xla_cpu_experimental_ynn_fusion_type"] = ""
    return options


def _is_faster_in_eigen(equation: Equation) -> bool:
    """Whether it is a convolution, or a large product with few columns. XLA prefers YNNPACK."""
    if not any(result.dtype == "float32" for result in equation.results):
        return False
    if equation.primitive.name == "dot_general":
        left, (result,) = equation.operands[0], equation.results
        is_narrow = len(result.shape) == 2 and result.shape[1] < _FEW_COLUMNS
        return is_narrow and left.size >= _MANY_ELEMENTS
    return bool(equation.primitive.name == "conv_general_dilated")


def scratch_bytes(compiled: Any) -> int:
    """The memory that a compiled function needs beside its arguments and results."""
    usage = compiled.memory_analysis()
    return usage.temp_size_in_bytes if usage else 0


@dataclass(eq=False)
class Tensor:
    """An input, a constant, or the result of an equation."""

    shape: tuple[int, ...]
    dtype: Any
    constant: Any = None

    @property
    def size(self) -> int:
        """The number of its elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that they take."""
        return int(self.size * self.dtype.itemsize)


@dataclass(frozen=True, eq=False)
class Equation:
    """One use of a primitive."""

    primitive: Any
    params: dict[str, Any]
    operands: Sequence[Tensor]
    results: Sequence[Tensor]
    context: Any = None

    @property
    def permutation(self) -> tuple[int, ...] | None:
        """The new order of the axes, if it is a transposition."""
        return tuple(self.params["permutation"]) if self.primitive.name == "transpose" else None

    def apply(self, arrays: Sequence[Any]) -> Sequence[Any]:
        """Its results."""
        # The context has the settings by which random bits are drawn.
        with self.context.manager if self.context else nullcontext():
            results = self.primitive.bind(*arrays, **self.params)
        return results if self.primitive.multiple_results else [results]


def use_counts(equations: Sequence[Equation], results: Sequence[Tensor]) -> Counter[Tensor]:
    """How often each tensor is an operand of the equations, or one of the `results`."""
    return Counter([*results, *(tensor for each in equations for tensor in each.operands)])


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
        body = step.params.get("jaxpr" if step.primitive.name == "jit" else "call_jaxpr")
        if body and step.params.get("name") not in numpy_forms:
            results = inline(body, read(step.invars), equations)
        else:
            results = list(map(_tensor, step.outvars))
            given = read(step.invars)
            equations.append(Equation(step.primitive, step.params, given, results, step.ctx))
        tensors.update(zip(step.outvars, results, strict=True))
    return read(jaxpr.outvars)


def _tensor(variable: Any, constant: Any = None) -> Tensor:
    return Tensor(variable.aval.shape, variable.aval.dtype, constant)
