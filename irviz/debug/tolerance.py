"""How far one tensor is from another, and how far is only rounding."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import ml_dtypes
import numpy as np

from irviz.ir import Array
from irviz.ir.dtypes import dtype_name, is_float, numpy_dtype
from irviz.ir.errors import IRVizError
from irviz.runtime.value import Value, is_tensor

DEFAULT_RTOL = {"float64": 1e-9, "float32": 1e-4, "float16": 1e-2, "bfloat16": 5e-2}
DEFAULT_RTOL |= {"complex128": 1e-9, "complex64": 1e-4}
_NARROW_FLOAT_RTOL = 0.25
# Attention masks add this or more. They say nothing of the size of the real values.
_MASK_MAGNITUDE = 1e4


@dataclass(frozen=True)
class Tolerance:
    """An element agrees if `|b - a| <= atol + rtol * (|a| + typical |a|)`.

    The typical magnitude forgives elements that are small only by cancellation. Integers, booleans
    and strings must be equal, unless a mapping by dtype names them. `rounded_to` has the float
    dtypes that a value has been through, whose rounding a wider result still carries.
    """

    rtol: float | Mapping[str, float] | None = None
    atol: float | Mapping[str, float] | None = None
    rounded_to: frozenset[str] = frozenset()

    def for_dtypes(self, *dtypes: str) -> tuple[float, float]:
        """The relative and absolute tolerance, by the coarsest of `dtypes`."""
        if all(map(is_float, dtypes)):
            dtypes += tuple(self.rounded_to)
        rtols = [_pick(self.rtol, d, DEFAULT_RTOL.get(d, _NARROW_FLOAT_RTOL)) for d in dtypes]
        return max(rtols), max(_pick(self.atol, dtype, 0.0) for dtype in dtypes)


def checked_tolerance(rtol: Any, atol: Any) -> Tolerance:
    """The tolerance that a user gave. A misspelt dtype would otherwise be ignored."""
    for name, setting in ("rtol", rtol), ("atol", atol):
        for dtype in setting if isinstance(setting, Mapping) else ():
            if not _is_dtype_name(dtype):
                raise IRVizError(f"{name} takes dtypes by name, such as 'float16', not {dtype!r}")
        given = [] if setting is None else [setting]
        for number in setting.values() if isinstance(setting, Mapping) else given:
            if not (isinstance(number, Real) and float(number) >= 0):
                raise IRVizError(f"{name} must be a number, 0 or more, not {number!r}")
    return Tolerance(rtol, atol)


@dataclass(frozen=True)
class TensorError:
    """How a tensor differs from its reference.

    `absolute` is the largest difference of an element, `relative` the norm of the difference over
    the norm of the reference, and `cosine` the cosine distance, 0 for tensors that point the same
    way. All are infinite when the shapes differ, or where only one has a NaN or Inf.
    """

    absolute: float
    relative: float
    cosine: float
    agrees: bool

    def __str__(self) -> str:
        return (
            f"absolute {self.absolute:.3g}, relative {self.relative:.3g}, cosine {self.cosine:.3g}"
        )


NO_ERROR = TensorError(0.0, 0.0, 0.0, agrees=True)
INCOMPARABLE = TensorError(math.inf, math.inf, math.inf, agrees=False)


def measure(reference: Array, other: Array, tolerance: Tolerance) -> TensorError:
    """The error of `other` against `reference`."""
    if reference is other:
        return NO_ERROR
    if reference.shape != other.shape:
        return INCOMPARABLE
    dtypes = dtype_name(reference.dtype), dtype_name(other.dtype)
    if "string" in dtypes:
        return NO_ERROR if reference.tolist() == other.tolist() else INCOMPARABLE
    if np.array_equal(reference, other):
        return NO_ERROR
    a, b = widened(reference), widened(other)
    if not (finite := np.isfinite(a) & np.isfinite(b)).all():
        if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
            return INCOMPARABLE
        a, b = a[finite], b[finite]
    rtol, atol = tolerance.for_dtypes(*dtypes)
    with np.errstate(all="ignore"):
        gap = np.abs(b - a)
        is_close = bool((gap <= atol + rtol * (np.abs(a) + typical_magnitude(a))).all())
        norm_a, norm_b, distance = (float(np.linalg.norm(v)) for v in (a, b, gap))
        alignment = float(np.vdot(a, b).real) / (norm_a * norm_b) if norm_a * norm_b else 0.0
    # Integers past 2**53 can differ and still widen to the same number.
    is_exact_kind = not (rtol or atol or any(map(is_float, dtypes)))
    return TensorError(
        absolute=float(gap.max(initial=0)),
        relative=distance / norm_a if norm_a else math.inf if distance else 0.0,
        cosine=max(0.0, 1 - alignment) if distance else 0.0,
        agrees=is_close and not is_exact_kind,
    )


def measure_all(reference: Value, other: Value, tolerance: Tolerance) -> TensorError:
    """The worst error among the tensors of two values, which may be tuples or sequences."""
    theirs, ours = tensors_in(reference), tensors_in(other)
    if len(theirs) != len(ours):
        return INCOMPARABLE
    errors = (measure(a, b, tolerance) for a, b in zip(theirs, ours, strict=True))
    return max(errors, key=lambda error: (not error.agrees, error.relative), default=NO_ERROR)


def tensors_in(value: Value) -> list[Array]:
    """The tensor itself, or those that a tuple or sequence holds, at any depth."""
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if is_tensor(value) else []


def float_dtypes(*values: Value) -> frozenset[str]:
    """The names of the float dtypes in `values`."""
    return frozenset(filter(is_float, (dtype_name(tensor.dtype) for tensor in tensors_in(values))))


def widened(array: Array) -> Array:
    """The elements as a vector in double precision."""
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64).reshape(-1)


def typical_magnitude(vector: Array) -> float:
    """The mean magnitude of the elements, masks and non-finite ones aside."""
    sizes = np.abs(vector)
    for kept in (sizes < _MASK_MAGNITUDE, np.isfinite(sizes)):
        if kept.any():
            return float(sizes.mean(where=kept))
    return 0.0


def is_rounding_residue(results: tuple[Array, Array], operands: list[Any]) -> bool:
    """Whether both results are so far below their operands that they hold nothing but noise."""
    if not all(is_float(dtype_name(result.dtype)) and result.size for result in results):
        return False
    floats = [v for v in operands if hasattr(v, "dtype") and is_float(dtype_name(v.dtype))]
    scale = max((typical_magnitude(widened(value)) for value in floats), default=0.0)
    epsilon = float(ml_dtypes.finfo(results[0].dtype).eps)  # type: ignore[no-untyped-call]
    floor = 16 * epsilon * min(scale, _MASK_MAGNITUDE)
    is_small = all(float(np.abs(result).max()) <= floor for result in results)
    return is_small and results[0].shape == results[1].shape


def _is_dtype_name(name: object) -> bool:
    try:
        return isinstance(name, str) and dtype_name(numpy_dtype(name)) == name
    except (IRVizError, TypeError):
        return False


def _pick(setting: float | Mapping[str, float] | None, dtype: str, default: float) -> float:
    if isinstance(setting, Mapping) and dtype in setting:
        return setting[dtype]
    if not (is_float(dtype) or dtype.startswith("complex")):
        return 0.0
    return default if setting is None or isinstance(setting, Mapping) else setting
