"""The size of rounding, and noise of that size."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from irviz.debug.measures import is_inexact, tensors_in
from irviz.ir import Array
from irviz.ir.dtypes import dtype_name, numpy_dtype
from irviz.runtime.value import Value, map_arrays

FLOAT32_UNIT = 2.0**-24
# A long sum in float32 rounds many times, in an order that each runtime chooses.
LONG_SUM = 32
# Noise is this many times the rounding that it stands for, so that a few samples cover it.
_GAIN = 4
_BLOCK = 2**14


def float_dtypes(*values: Value) -> frozenset[str]:
    """The names of the inexact dtypes in `values`."""
    return frozenset(dtype_name(t.dtype) for t in tensors_in(values) if is_inexact(t))


@cache
def limits(dtype: str) -> Any:
    """NumPy's `finfo`, for any float."""
    return ml_dtypes.finfo(numpy_dtype(dtype))  # type: ignore[no-untyped-call]


def unit(dtypes: Iterable[str]) -> float:
    """The largest relative error of one rounding to the coarsest of `dtypes`."""
    return max((float(limits(dtype).eps) / 2 for dtype in dtypes), default=0.0)


def usual_error(dtypes: Iterable[str]) -> float:
    """The relative error that a few well-conditioned nodes in `dtypes` stay under.

    It decides no divergence: only what is worth measuring, and what is worth a colour.
    """
    size = unit(dtypes)
    return size * (16 if size > FLOAT32_UNIT else 256)


def is_rounding_of(narrow: Array, wide: Array) -> bool:
    """Whether `narrow` is `wide` in fewer bits. Converters keep tiny values from becoming 0."""
    if narrow.shape != wide.shape or not (is_inexact(narrow) and is_inexact(wide)):
        return False
    if narrow.itemsize >= wide.itemsize or "c" in (narrow.dtype.kind, wide.dtype.kind):
        return False
    info = limits(dtype_name(narrow.dtype))
    rtol, atol = float(info.eps), 2 * float(info.smallest_subnormal)
    return all(
        np.allclose(narrow.reshape(-1)[part].astype(wide.dtype), wide.reshape(-1)[part], rtol, atol)
        for part in (slice(16), slice(None))
    )


class Noise:
    """One sample of rounding-sized noise. The second is the first, negated.

    So a value that lies at a step, as of a `floor`, is tried on both sides of it.
    """

    def __init__(self, sample: int) -> None:
        self._random = np.random.default_rng(0 if sample == 1 else sample)
        self._sign = -1 if sample == 1 else 1

    def added(self, value: Value, relative: float, absolute: float = 0.0) -> Value:
        """`value` with each float moved as roundings of these sizes might move it."""
        if not (relative or absolute):
            return value
        return map_arrays(value, lambda tensor: self._moved(tensor, relative, absolute))

    def _moved(self, tensor: Array, relative: float, absolute: float) -> Array:
        if not is_inexact(tensor) or not tensor.size or _is_counted(tensor, relative):
            return tensor
        moved = np.array(tensor, order="C")
        flat = moved.reshape(-1)
        with np.errstate(all="ignore"):
            # A block at a time, which stays in the processor's cache.
            for at in range(0, flat.size, _BLOCK):
                block = flat[at : at + _BLOCK]
                wide = block.astype(np.float32) if tensor.itemsize < 4 else block
                step = np.abs(wide)
                if tensor.itemsize < 4:  # Subnormal numbers lie no closer than the least normal.
                    least = float(limits(dtype_name(tensor.dtype)).smallest_normal)
                    np.maximum(step, least, out=step, where=step > 0)
                step *= self._sign * _GAIN * relative
                step += self._sign * _GAIN * absolute
                step *= _pool()[self._random.integers(_BLOCK) :][: block.size]
                result = (wide + step).astype(tensor.dtype, copy=False)
                np.copyto(block, result, where=np.isfinite(result))
        return moved


def _is_counted(tensor: Array, relative: float) -> bool:
    """Whether all are small whole numbers, such as sizes or flags, which nothing rounded."""
    if tensor.dtype.kind == "c":
        return False
    with np.errstate(all="ignore"):
        parts = (tensor.reshape(-1)[part].astype(np.float64) for part in (slice(16), slice(None)))
        return all(((p == np.rint(p)) & (np.abs(p) * relative < 1 / 16)).all() for p in parts)


@cache
def _pool() -> Array:
    """Numbers from 0.5 to 1, of either sign. Drawing them anew would take longer than the op."""
    random = np.random.default_rng(0)
    draws = random.uniform(0.5, 1, 2 * _BLOCK) * random.choice([-1, 1], 2 * _BLOCK)
    return np.asarray(draws, np.float32)
