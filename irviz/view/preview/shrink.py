"""Shrinking planes of numbers to a screenful without hiding an outlier."""

from __future__ import annotations

import numpy as np

from irviz.view.preview.elements import Array


def block_range(planes: Array, steps: tuple[int, int]) -> tuple[Array, Array]:
    """Return the least and greatest of each block of the last two axes. A NaN makes both NaN."""
    low = high = planes
    # The axis that shrinks most goes first, which keeps the intermediate result small.
    for step, axis in sorted(zip(steps, (-2, -1), strict=True), reverse=True):
        if step > 1:
            starts = np.arange(0, planes.shape[axis], step)
            with np.errstate(invalid="ignore"):
                low = np.minimum.reduceat(low, starts, axis=axis)
                high = np.maximum.reduceat(high, starts, axis=axis)
    return low, high


def shrink(planes: Array, steps: tuple[int, int], centre: float) -> Array:
    """Let each block be its most striking element: NaN, else the one farthest from `centre`."""
    low, high = (side.astype(np.float64) for side in block_range(planes, steps))
    with np.errstate(over="ignore"):
        return np.where(centre - low > high - centre, low, high)
