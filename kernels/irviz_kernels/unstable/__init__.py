"""All that leans on parts of JAX that may change in any release.

Those are its CPU client, XLA's options and reports, and jaxprs: their structure, and the names and
parameters of their primitives. The linter keeps JAX's unstable modules out of every other file.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
from jax.extend.core import Literal, jaxpr_as_fun
from jaxlib import xla_client

_ELEMENTWISE = """
    abs add and ceil clamp convert_element_type cos div eq erf exp expm1 floor ge gt integer_pow
    is_finite le log log1p logistic lt max min mul ne neg not or pow rem round rsqrt select_n sign
    sin sqrt square sub tanh xor
"""
_WINDOW = "window_dimensions", "window_strides", "padding", "base_dilation", "window_dilation"
# The primitives that work in any order, with those of their parameters that have an item per axis.
_IN_ANY_ORDER: dict[str, Sequence[str]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), ()),
    "concatenate": (),
    "pad": ("padding_config",),
    "reduce_window": _WINDOW,
    "reduce_window_sum": _WINDOW,
    "slice": ("start_indices", "limit_indices", "strides"),
}


@cache
def cpu_device() -> Any:
    """The device on which every array of the kernels lives.

    `jax.devices("cpu")` would start every backend, a GPU's too, and fix the user's platform
    settings for the rest of the process. A separate client starts none of them.
    """
    client: Any = xla_client.make_cpu_client(asynchronous=False)
    return client.devices()[0]


def compiler_options(*, is_small: bool) -> dict[str, Any]:
    """XLA's options for one compilation. On small arrays, optimising costs more than it saves."""
    # This pass drops the barriers between nodes, after which XLA computes a value once per user.
    options: dict[str, Any] = {"xla_disable_hlo_passes": "cse_barrier_expander"}
    if is_small:
        options["xla_backend_optimization_level"] = 0
    if jax.__version_info__ < (0, 11):
        # The older code generator compiles faster. Later releases have only the new one.
        options["xla_cpu_use_fusion_emitters"] = False
    return options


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

    @property
    def only_reshapes(self) -> bool:
        """Whether its result has its operand's elements, in the same sequence."""
        if self.primitive.name == "broadcast_in_dim":
            axes = list(self.params["broadcast_dimensions"])
            old, new = self.operands[0].shape, self.results[0].shape
            return math.prod(old) == math.prod(new) > 0 and axes == sorted(axes)
        if self.primitive.name == "reshape":
            return self.params["dimensions"] is None
        return bool(self.primitive.name == "squeeze")

    @property
    def works_in_any_order(self) -> bool:
        """Whether `apply` takes an `order`."""
        return self.primitive.name in _IN_ANY_ORDER

    def apply(self, arrays: Sequence[Any], order: Sequence[int] | None = None) -> Sequence[Any]:
        """Its results. With `order`, both they and the `arrays` are transposed to it."""
        params = dict(self.params)
        if order is not None:
            for name in _IN_ANY_ORDER[self.primitive.name]:
                params[name] = params[name] and tuple(params[name][axis] for axis in order)
            if self.primitive.name == "concatenate":
                params["dimension"] = order.index(params["dimension"])
        # The context has the settings by which random bits are drawn.
        with self.context.manager if self.context else nullcontext():
            results = self.primitive.bind(*arrays, **params)
        return results if self.primitive.multiple_results else [results]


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
            given = read(step.invars)
            equations.append(Equation(step.primitive, step.params, given, results, step.ctx))
        tensors.update(zip(step.outvars, results, strict=True))
    return read(jaxpr.outvars)


def _tensor(variable: Any, constant: Any = None) -> Tensor:
    return Tensor(variable.aval.shape, variable.aval.dtype, constant)
