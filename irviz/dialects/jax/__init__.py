"""JAX: a function's jaxpr as `jax.*` ops, which JAX's primitives type and compute."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from irviz.ir import Dialect, IRModule
from irviz.ir.dialect import Syntax


def _capture(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> IRModule | None:
    # Whoever holds a JAX function has imported JAX.
    if not (callable(function) and "jax" in sys.modules):
        return None
    from irviz.dialects.jax.capturing import captured

    return captured(function, args, kwargs)


DIALECT = Dialect(
    prefix="jax.",
    op_named="irviz.dialects.jax.ops:op_named",
    shown_attribute="irviz.dialects.jax.ops:shown_attribute",
    capture=_capture,
    captures_any_function=True,
    mirrors_files=True,
    syntax=Syntax(exact_floats=True),
)
