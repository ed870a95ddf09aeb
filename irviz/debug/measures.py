"""How far one value is from another."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from irviz.ir import Array
from irviz.ir.dtypes import STRING, dtype_name, is_float
from irviz.runtime.value import Value, is_tensor


@dataclass(frozen=True)
class TensorError:
    """How a tensor differs from its reference, and whether it `agrees` all the same.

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


def measure(reference: Value, other: Value) -> TensorError:
    """The worst error among the tensors of two values. Only equal ones agree here."""
    if reference is other:
        return NO_ERROR
    if not same_shapes(reference, other):
        return INCOMPARABLE
    errors = map(_measure, tensors_in(reference), tensors_in(other))
    return max(errors, key=lambda error: (not error.agrees, error.relative), default=NO_ERROR)


def same_bits(left: Array, right: Array) -> bool:
    """Whether no op could tell the two apart, as a division tells 0 from -0."""
    if left is right or left.dtype != right.dtype or left.shape != right.shape:
        return left is right
    if is_text(left):
        return np.array_equal(left, right)
    if left.flat[:16].tobytes() != right.flat[:16].tobytes():
        return False
    a, b = (np.ascontiguousarray(tensor).reshape(-1).view(np.uint8) for tensor in (left, right))
    return np.array_equal(a, b)


def same_shapes(left: Value, right: Value) -> bool:
    """Whether both hold as many tensors, of the same shapes."""
    return [t.shape for t in tensors_in(left)] == [t.shape for t in tensors_in(right)]


def tensors_in(value: Value) -> list[Array]:
    """The tensor itself, or those that a tuple or sequence holds, at any depth."""
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if is_tensor(value) else []


def is_inexact(value: Value) -> bool:
    """Whether `value` is a tensor of floats or complex numbers."""
    return is_tensor(value) and (is_float(dtype_name(value.dtype)) or value.dtype.kind == "c")


def is_text(tensor: Array) -> bool:
    """Whether `tensor` holds strings."""
    return dtype_name(tensor.dtype) == STRING


def widened(tensor: Array) -> Array:
    """The elements in double precision."""
    return tensor.astype(np.complex128 if tensor.dtype.kind == "c" else np.float64, copy=False)


def gaps(left: Array, right: Array) -> Array:
    """The distance of each element. It is 0 between two NaNs or like infinities, never NaN."""
    if is_text(left) or is_text(right):
        return np.where(left.astype(object) == right.astype(object), 0.0, np.inf)
    a, b = widened(left), widened(right)
    with np.errstate(all="ignore"):
        gap = np.asarray(np.abs(b - a))
    if not (is_inexact(left) or is_inexact(right)):
        # Integers past 2**53 can differ and still widen to the same number.
        return np.asarray(np.maximum(gap, left != right))
    if np.isnan(gap).any():
        gap = np.where(np.isnan(gap), np.where((a == b) | ((a != a) & (b != b)), 0, np.inf), gap)
    return gap


def unmasked(vector: Array) -> Array | None:
    """Which elements are left beside a cluster of negative ones that dwarfs them, if there is one.

    Such a cluster, as an attention mask makes, says nothing of the size of the others.
    """
    if vector.dtype.kind == "c" or not vector.size or (low := vector.min()) > -100 * vector.max():
        return None
    rest: Array = vector > low / 4
    return rest if 0 < np.abs(vector).max(where=rest, initial=0) < -low / 100 else None


def norm(vector: Array) -> float:
    """The Euclidean norm, which neither overflows nor underflows on the way."""
    top = float(np.abs(vector).max(initial=0))
    if 1e-100 < top < 1e100:
        return float(np.linalg.norm(vector.reshape(-1)))
    return top * float(np.linalg.norm(vector.reshape(-1) / top)) if 0 < top < math.inf else top


def _measure(reference: Array, other: Array) -> TensorError:
    if reference.dtype == other.dtype and np.array_equal(reference, other):
        return NO_ERROR
    gap = gaps(reference, other).reshape(-1)
    if not (largest := float(gap.max(initial=0))):
        return NO_ERROR
    if largest == math.inf:
        return INCOMPARABLE
    a, b = widened(reference).reshape(-1), widened(other).reshape(-1)
    if not (finite := np.isfinite(a)).all():
        a, b, gap = a[finite], b[finite], gap[finite]
    figures = [_figures(a, b, gap)]
    if (rest := unmasked(a)) is not None:
        figures.append(_figures(a[rest], b[rest], gap[rest]))
    return TensorError(largest, *max(figures), agrees=False)


def _figures(a: Array, b: Array, gap: Array) -> tuple[float, float]:
    size_a, size_b, distance = norm(a), norm(b), norm(gap)
    if not (size_a and size_b):
        return (distance / size_a if size_a else math.inf), 1.0
    return distance / size_a, max(0.0, 1 - float(np.vdot(a / size_a, b / size_b).real))
