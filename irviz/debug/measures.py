"""How far one value is from another."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irviz.ir import Array
from irviz.ir.dtypes import STRING, dtype_name, is_float
from irviz.runtime.value import Value, is_tensor

# So many elements stay in the processor's cache, in double precision too.
_BLOCK = 2**15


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
    return all(a.tobytes() == b.tobytes() for a, b in blocks(left, right))


def blocks(*tensors: Array) -> Iterator[list[Array]]:
    """The elements of tensors of one size, a few at a time, so that none is widened whole."""
    flat = [np.asarray(tensor).reshape(-1) for tensor in tensors]
    for start in range(0, flat[0].size, _BLOCK):
        yield [each[start : start + _BLOCK] for each in flat]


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


def mask_level(tensor: Array) -> float:
    """The level below which a cluster of negative elements dwarfs the others, or else -inf.

    Such a cluster, as an attention mask makes, says nothing of the size of the others.
    """
    if tensor.dtype.kind == "c":
        return -math.inf
    low, high = _extremes(tensor, -math.inf)
    if low >= 0 or low > -100 * high:
        return -math.inf
    rest = max(map(abs, _extremes(tensor, low / 4)))
    return low / 4 if 0 < rest < -low / 100 else -math.inf


def counted(block: Array, level: float) -> Array | slice:
    """An index of the elements that are finite and above `level`."""
    kept = np.isfinite(block) if level == -math.inf else (block > level) & (block < math.inf)
    return slice(None) if kept.all() else kept


def norm(tensor: Array) -> float:
    """The Euclidean norm, which neither overflows nor underflows on the way."""
    return math.hypot(*(_norm(_reals(block)) for (block,) in blocks(tensor)))


def distance(left: Value, right: Value) -> float:
    """The norm of the difference of two values of the same shapes."""
    pairs = zip(tensors_in(left), tensors_in(right), strict=True)
    return math.hypot(*(_norm(gaps(*block)) for pair in pairs for block in blocks(*pair)))


class _Part(NamedTuple):
    """The figures of one block."""

    largest: float
    distance: float
    reference_norm: float = 0.0
    other_norm: float = 0.0
    alignment: float = 0.0


def _measure(reference: Array, other: Array) -> TensorError:
    is_alike = reference.dtype == other.dtype
    if is_alike and all(np.array_equal(a, b) for a, b in blocks(reference, other)):
        return NO_ERROR
    parts = [_part(a, b, -math.inf) for a, b in blocks(reference, other)]
    if not (largest := max((part.largest for part in parts), default=0.0)):
        return NO_ERROR
    if largest == math.inf:
        return INCOMPARABLE
    figures = _figures(parts)
    if (level := mask_level(reference)) > -math.inf:
        figures = max(figures, _figures([_part(a, b, level) for a, b in blocks(reference, other)]))
    return TensorError(largest, *figures, agrees=False)


def _part(reference: Array, other: Array, level: float) -> _Part:
    if is_text(reference) or is_text(other):
        return _Part(float(gaps(reference, other).max()), 0.0)
    a, b = widened(reference), widened(other)
    gap = gaps(a, b) if is_inexact(reference) else gaps(reference, other)
    if (largest := float(gap.max())) == math.inf:
        return _Part(largest, largest)
    kept = counted(a, level)
    a, b = _reals(a[kept]), _reals(b[kept])
    sizes = _norm(a), _norm(b)
    if all(map(_is_moderate, sizes)):
        alignment = _dot(a, b) / sizes[0] / sizes[1]
    else:
        alignment = _dot(a / sizes[0], b / sizes[1]) if all(sizes) else 0.0
    return _Part(largest, _norm(gap[kept]), *sizes, alignment)


def _figures(parts: list[_Part]) -> tuple[float, float]:
    apart = math.hypot(*(part.distance for part in parts))
    size = math.hypot(*(part.reference_norm for part in parts))
    other_size = math.hypot(*(part.other_norm for part in parts))
    if not (size and other_size):
        return (apart / size if size else math.inf), 1.0
    shares = (p.reference_norm / size * (p.other_norm / other_size) * p.alignment for p in parts)
    return apart / size, max(0.0, 1 - math.fsum(shares))


def _extremes(tensor: Array, level: float) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for (block,) in blocks(tensor):
        wide = block if block.dtype == np.float32 else widened(block)
        if (kept := wide[counted(wide, level)]).size:
            low, high = min(low, float(kept.min())), max(high, float(kept.max()))
    return low, high


def _reals(block: Array) -> Array:
    return np.ascontiguousarray(widened(block)).view(np.float64)


def _norm(reals: Array) -> float:
    if _is_moderate(size := math.sqrt(_dot(reals, reals))):
        return size
    if not 0 < (top := float(np.abs(reals).max(initial=0))) < math.inf:
        return top
    return top * math.sqrt(_dot(reals / top, reals / top))


def _is_moderate(size: float) -> bool:
    return 1e-100 < size < 1e100


def _dot(left: Array, right: Array) -> float:
    # BLAS would wake its threads for each block, which costs more than the sum.
    return float(np.einsum("i,i", left, right))
