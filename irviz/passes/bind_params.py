"""Turning parameters into constants."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from irviz.ir import Array, Constant, Expr, Function, Var
from irviz.ir.errors import InputError, IRVizError
from irviz.ir.rewriting import substitute

_NARROWER = {"int64": np.int32, "float64": np.float32}


def bind_params_by_name(func: Function, params: Mapping[str, Any]) -> Function:
    """`func` with the parameters named in `params` replaced by constants.

    An array keeps its dtype, whatever the parameter's; Python numbers and lists become 32-bit.
    Names that `func` does not have are ignored.
    """
    if not isinstance(func, Function):
        raise IRVizError(f'expected a function, such as mod["main"], got {type(func).__name__}')
    counts = Counter(param.name_hint for param in func.params)
    constants: dict[Expr, Expr] = {}
    for param in func.params:
        if param.name_hint in params:
            if counts[param.name_hint] > 1:
                raise InputError(f"several parameters are called {param.name_hint!r}")
            constants[param] = _constant(param, params[param.name_hint])
    return substitute(func, constants)


def _constant(param: Var, value: Any) -> Constant:
    data = value.tensor if isinstance(value, Constant) else _array(param, value)
    span = param.span and replace(param.span, declared=None, record=None)
    return Constant(data).with_origin(param.origin._replace(span=span))


def _array(param: Var, value: Any) -> Array:
    if value is None or isinstance(value, Expr):
        raise InputError(
            f"%{param.name_hint} must be bound to an array, not {type(value).__name__}"
        )
    array = np.asarray(value)
    if hasattr(value, "dtype") or array.dtype.name not in _NARROWER:
        return array
    with np.errstate(over="ignore"):
        narrow = array.astype(_NARROWER[array.dtype.name])
    return narrow if np.allclose(narrow, array, rtol=1e-6, equal_nan=True) else array
