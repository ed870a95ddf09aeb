"""Seeded weights for a network."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from irviz.analysis.typing import typed_module
from irviz.ir import Array, Expr, IRModule, NDArray, TensorType
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import IRVizError

__all__ = ["create_workload"]

Workload = tuple[IRModule, dict[str, NDArray]]

_FILLED_WITH = {"bias": 0, "beta": 0, "mean": 0, "gamma": 1, "var": 1}


def create_workload(
    net: Expr, initializer: Callable[[str, Array], object] | None = None, seed: int = 0
) -> Workload:
    """The typed module for `net`, and a seeded value for each parameter but the one named `data`.

    Names that end in bias, beta or mean get zeros, gamma or var ones, and the rest Xavier's random
    weights. `initializer(name, array)` fills each array in place instead.
    """
    module = typed_module(IRModule.from_expr(net))
    random = np.random.default_rng(seed)
    params: dict[str, NDArray] = {}
    for param in module["main"].params:
        name, type_ = param.name_hint, param.checked_type
        if name == "data":
            continue
        if not (isinstance(type_, TensorType) and type_.is_static):
            raise IRVizError(f"cannot make a value for %{name}: {type_} has no fixed shape")
        array = np.zeros(type_.concrete_shape, numpy_dtype(type_.dtype))
        if initializer is None:
            array[...] = _initial_value(name, array.shape, random)
        else:
            initializer(name, array)
        params[name] = array.view(NDArray)
    return module, params


def _initial_value(name: str, shape: tuple[int, ...], random: np.random.Generator) -> Any:
    for suffix, value in _FILLED_WITH.items():
        if name.endswith(suffix):
            return value
    mean_fan = sum(shape[:2]) * math.prod(shape[2:]) / 2
    limit = math.sqrt(3 / max(mean_fan, 1))
    return random.uniform(-limit, limit, shape)
