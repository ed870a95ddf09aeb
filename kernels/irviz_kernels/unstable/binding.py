"""Types and computes one call of a primitive. A random key comes and goes as its uint32 data."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax.core import ShapedArray
from jax.extend.core import jaxpr_as_fun

from irviz_kernels.unstable import cpu_device
from irviz_kernels.unstable.on_host import as_xla_takes
from irviz_kernels.unstable.parameters import from_plain, parameters, primitives

Shaped = tuple[tuple[int, ...], Any]
# Beside a primitive's parameters: each operand that is a key, with its dtype, and JAX's setting.
KEY_OPERANDS, PARTITIONABLE = "key_operands", "threefry_partitionable"


def is_key(dtype: Any) -> bool:
    """Whether it is the dtype of a typed random key."""
    return not isinstance(dtype, np.dtype) and jax.numpy.issubdtype(dtype, jax.dtypes.prng_key)


def stored_type(shape: Sequence[int], dtype: Any) -> Shaped:
    """The shape and dtype of the NumPy array that holds such a value."""
    if is_key(dtype):
        return (*shape, *dtype._impl.key_shape), np.dtype("uint32")
    return tuple(shape), np.dtype(bool) if dtype == jax.dtypes.float0 else dtype


def stored(value: Any, dtype: Any) -> Any:
    """A copy of a concrete value of `dtype`, as that NumPy array."""
    if is_key(dtype):
        return np.array(jax.random.key_data(value))
    return np.zeros(np.shape(value), bool) if dtype == jax.dtypes.float0 else np.array(value, dtype)


def restored(data: Any, dtype: Any) -> Any:
    """The value of `dtype` that `data` holds."""
    return jax.random.wrap_key_data(data, impl=dtype._impl.name) if is_key(dtype) else data


def result_types(name: str, operands: Sequence[Shaped], attrs: Mapping[str, Any]) -> list[Shaped]:
    """By the primitive's abstract evaluation."""
    primitive, avals = primitives()[name], []
    with jax.enable_x64(True):
        keys, params = _split(attrs)
        for number, (shape, dtype) in enumerate(operands):
            if number in keys:
                shape, dtype = shape[: -len(keys[number]._impl.key_shape)], keys[number]
            avals.append(ShapedArray(shape, dtype))
        results, _ = primitive.abstract_eval(*avals, **params)
    return [stored_type(r.shape, r.dtype) for r in _each(primitive, results)]


def bind(name: str, operands: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
    """The primitive's results."""
    primitive, (keys, params) = primitives()[name], _split(attrs)
    values = [restored(each, keys[n]) if n in keys else each for n, each in enumerate(operands)]
    with jax.threefry_partitionable(attrs.get(PARTITIONABLE, True)):
        results = _each(primitive, primitive.bind(*as_xla_takes(name, values), **params))
    results = as_xla_takes(name, results)
    return [jax.random.key_data(each) if is_key(each.dtype) else each for each in results]


def as_one_program(closed: Any, operands: Sequence[Any]) -> list[Any] | None:
    """A jaxpr's results under `jit`, or None if that would fire a callback or leave the CPU."""
    if closed.effects or re.search("callback|device_put|Mesh|pmap", str(closed)):
        return None
    placed = jax.device_put(list(operands), cpu_device())
    values = map(restored, placed, [aval.dtype for aval in closed.in_avals])
    return [stored(each, each.dtype) for each in jax.jit(jaxpr_as_fun(closed))(*values)]


class PythonCall:
    """An equation that only this process can run: a callback, or a primitive from elsewhere.

    It runs once for each `occasion` and operands, and its results are kept.
    """

    def __init__(self, equation: Any) -> None:
        self._equation, self._is_x64 = equation, jax.enable_x64.value
        self._results: dict[tuple[int, bytes], list[Any]] = {}

    def __call__(self, operands: Sequence[Any], occasion: int, *, is_probe: bool) -> list[Any]:
        digest = hashlib.sha256()
        for operand in operands:
            digest.update(operand.tobytes())
        if (key := (occasion, digest.digest())) not in self._results:
            if is_probe and self._calls_back:
                raise RuntimeError("a callback fires only on the operands that the function gives")
            with jax.enable_x64(self._is_x64), self._equation.ctx.manager:
                dtypes = [variable.aval.dtype for variable in self._equation.invars]
                results = self._compiled(*map(restored, operands, dtypes))
                self._results[key] = [stored(each, each.dtype) for each in results]
        return self._results[key]

    @property
    def is_on_cpu(self) -> bool:
        """False if it has a mesh of other devices, on which it would run."""
        mesh = self._equation.params.get("mesh")
        devices = mesh.devices.flat if isinstance(mesh, jax.sharding.Mesh) else ()
        return all(device.platform == "cpu" for device in devices)

    @property
    def types(self) -> list[Shaped]:
        """Those of its results."""
        return [stored_type(v.aval.shape, v.aval.dtype) for v in self._equation.outvars]

    def __repr__(self) -> str:
        return f"<{self._equation.primitive.name}>"

    @cached_property
    def _calls_back(self) -> bool:
        """The text of an equation has those of its jaxprs too."""
        return bool(self._equation.effects) or "callback" in str(self._equation)

    @cached_property
    def _compiled(self) -> Any:
        primitive, params = self._equation.primitive, self._equation.params
        bound = primitive.get_bind_params(params)
        functions, bound = bound if isinstance(bound, tuple) else ((), bound)
        return jax.jit(
            lambda *values: _each(primitive, primitive.bind(*functions, *values, **bound))
        )


def _split(attrs: Mapping[str, Any]) -> tuple[dict[int, Any], dict[str, Any]]:
    own = {name: attrs[name] for name in attrs if name not in (KEY_OPERANDS, PARTITIONABLE)}
    return dict(from_plain(attrs.get(KEY_OPERANDS, ()))), parameters(own)


def _each(primitive: Any, results: Any) -> list[Any]:
    return list(results) if primitive.multiple_results else [results]
