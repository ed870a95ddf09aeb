"""Selections whose size depends on the data, on the host."""

import numpy as np

from irviz_kernels.onnx.arrays import HostArray


def compress(x: HostArray, condition: HostArray, *, axis: int | None) -> HostArray:
    """The slices along `axis` for which `condition` holds."""
    length = x.size if axis is None else x.shape[axis]
    if condition[length:].any():
        raise ValueError(f"the condition selects beyond the {length} slices that there are")
    return np.compress(condition, x, axis)


def unique(x: HostArray, *, axis: int | None, sorted: int) -> tuple[HostArray, ...]:
    """The distinct elements or slices, where each first is, which each of `x` is, and how many."""
    if x.dtype == object and axis is not None:
        # NumPy compares slices of numbers only.
        texts, ranks = np.unique(x, return_inverse=True)
        found, *rest = unique(ranks.reshape(x.shape), axis=axis, sorted=sorted)
        return texts[found], *rest
    values, first, inverse, counts = np.unique(x, True, True, True, axis)
    inverse = inverse.reshape(-1)
    if not sorted:
        order = np.argsort(first)
        values, first, counts = values.take(order, axis or 0), first[order], counts[order]
        inverse = np.argsort(order)[inverse]
    return values, *(indices.astype(np.int64) for indices in (first, inverse, counts))
