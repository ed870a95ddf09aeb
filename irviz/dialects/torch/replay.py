"""The kernels of the ops that a capture adds to PyTorch's own."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from irviz.ir import Array
from irviz.ir.dtypes import is_float
from irviz.ir.errors import RunError
from irviz.runtime.limits import claim_memory


def first(tensor: Array, *guards: Array) -> Array:
    """`tensor`, which has no value if a guard has none."""
    return tensor


def guard(tensor: Array, seen: Any, *earlier: Array, shape: Sequence[int], line: str) -> Array:
    """Fails unless `tensor` is what Python read: of that shape, and with any elements `seen`."""
    holds = tensor.shape == tuple(shape)
    if holds and isinstance(seen, np.ndarray) and is_float(seen.dtype.name):
        # A replay may sum in another order.
        rounding = min(16 * float(ml_dtypes.finfo(seen.dtype).eps), 2**-7)  # type: ignore[no-untyped-call]
        holds = np.allclose(tensor.astype(float), seen.astype(float), rounding, 0, equal_nan=True)
    elif holds and isinstance(seen, np.ndarray):
        holds = np.array_equal(tensor, seen)
    if not holds:
        raise RunError(
            f"the recorded path may not hold on these inputs, since Python would see another "
            f"tensor at {line or 'this point'}. Capture the model on them"
        )
    return np.array(True)


def written(view: Array, other: Array, *, at: Sequence[int], other_at: Sequence[int]) -> Array:
    """`view` once `other`, which shares its memory, is written.

    Each lies there at an offset and with strides, in bytes.
    """
    size = max(extent(view.shape, view.itemsize, at), extent(other.shape, other.itemsize, other_at))
    claim_memory(size)
    memory = np.empty(size, np.uint8)
    ours, theirs = (
        np.ndarray(tensor.shape, f"V{tensor.itemsize}", memory, offset, strides).view(tensor.dtype)
        for tensor, (offset, *strides) in ((view, at), (other, other_at))
    )
    ours[...] = view
    theirs[...] = other
    return ours.copy()


def extent(shape: Sequence[int], itemsize: int, at: Sequence[int]) -> int:
    """Where a tensor's last byte ends."""
    return at[0] + itemsize + sum((n - 1) * step for n, step in zip(shape, at[1:], strict=True))
