"""What axes, padding, slices and layouts mean, in plain integers. It does not import JAX."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

Ints: TypeAlias = Sequence[int]
Pads: TypeAlias = Sequence[tuple[int, int]]

# From this many elements on, a wide copy of a matrix takes longer than a product with a few rows.
LARGE_MATRIX = 2**21


def reduced_axes(rank: int, axis: Ints | None, exclude: bool = False) -> tuple[int, ...]:
    """The axes that a reduction removes, in order. No axis at all means every axis."""
    if not axis:
        return tuple(range(rank))
    named = {index % rank for index in axis}
    return tuple(index for index in range(rank) if (index in named) != exclude)


def pad_pairs(padding: Ints, count: int) -> list[tuple[int, int]]:
    """(before, after) per axis, from one number, one per axis, or all befores then afters."""
    sides = list(padding) * (2 * count // len(padding))
    return list(zip(sides[:count], sides[count:], strict=True))


def dilated(size: int, dilation: int) -> int:
    """How far a window of `size` taps reaches."""
    return (size - 1) * dilation + 1


def axis_slices(
    rank: int, begin: Ints, end: Ints, strides: Ints | None, slice_mode: str, axes: Ints | None
) -> list[slice]:
    """The Python slice for each axis of a strided_slice. What is not given takes all."""
    slices = [slice(None, None, 1)] * rank
    for position, axis in enumerate(range(rank) if axes is None else axes):
        start, stop, step = (
            part[position] if position < len(part) else None for part in (begin, end, strides or ())
        )
        if slice_mode == "size":
            step, first = 1, start or 0
            is_open = stop is None or stop < 0 or first < 0 <= first + stop
            stop = None if is_open or stop is None else first + stop
        slices[axis] = slice(start, stop, step or 1)
    return slices


def seen_from_the_end(backward: slice) -> slice:
    """The forward slice that takes the same elements from the reversed axis."""
    start, stop = (None if end is None else -1 - end for end in (backward.start, backward.stop))
    return slice(start, stop, -backward.step)


@cache
def layout_axes(layout: str) -> tuple[tuple[str, int], ...]:
    """Each axis of a layout with its block size: "NC4c" is ("N", 0), ("C", 0), ("c", 4)."""
    return tuple((name, int(size or 0)) for size, name in re.findall(r"(\d*)([A-Za-z])", layout))


def spatial_letters(count: int) -> str:
    """The names of `count` spatial axes."""
    return "DHW"[-count:]


def range_length(start: Any, stop: Any, step: Any) -> int:
    """How many numbers `arange` gives for these NumPy scalars, rounded in their own precision."""
    if all(value.dtype.kind in "iu" for value in (start, stop, step)):
        return max(-((start.item() - stop.item()) // step.item()), 0)
    return max(math.ceil(((stop - start) / step).item()), 0)


def scaled_size(size: int, scale: float) -> int:
    """The size after upsampling, with halves rounded up."""
    return math.floor(size * scale + 0.5)
