"""Which part of a tensor a preview shows, and how it is arranged."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from irviz.view.messages import BadRequestError, integers
from irviz.view.preview.elements import Array

MOST_TILES = 64
_SMALLEST_IMAGE = 16
#: The roles that each mode gives to axes, in the order of `Slicing.axes`.
_ROLES = {
    "line": ("columns",),
    "heatmap": ("rows", "columns"),
    "tiles": ("channels", "rows", "columns"),
    "rgb": ("channels", "rows", "columns"),
}


@dataclass(frozen=True)
class Slicing:
    """A view of a tensor as a stack of planes.

    `axes` are the axes drawn. `start` has a position on every axis: the one chosen if the axis
    is not drawn, else the first one visible. `counts` is the extent visible on each drawn axis.
    """

    mode: str
    axes: tuple[int, ...]
    start: tuple[int, ...]
    counts: tuple[int, ...]

    def planes(self, array: Array) -> Array:
        """Return the visible elements as (channels, rows, columns), without copying them."""
        extent = dict(zip(self.axes, self.counts, strict=True))
        visible = array[
            tuple(
                slice(first, first + extent[axis]) if axis in extent else first
                for axis, first in enumerate(self.start)
            )
        ]
        kept = sorted(self.axes)
        ordered: Array = visible.transpose([kept.index(axis) for axis in self.axes])
        return ordered[(None,) * (3 - ordered.ndim)]


def default_slicing(shape: tuple[int, ...]) -> Slicing:
    """Choose the view that suits `shape`: a line, an RGB image or its last two long axes."""
    long = [axis for axis, size in enumerate(shape) if size > 1]
    mode, axes = "heatmap", long[-2:]
    if len(long) < 2:
        mode, axes = "line", long or [len(shape) - 1]
    elif len(shape) in (3, 4):
        first, middle, last = range(len(shape) - 3, len(shape))
        for image in ([first, middle, last], [last, first, middle]):
            channels, *sides = (shape[axis] for axis in image)
            if channels == 3 and min(sides) >= _SMALLEST_IMAGE:
                mode, axes = "rgb", image
    return Slicing(mode, tuple(axes), (0,) * len(shape), tuple(shape[axis] for axis in axes))


def read_slicing(message: Any, shape: tuple[int, ...]) -> Slicing:
    """Read the page's view, fitted to `shape`, which new inputs may have changed."""
    if not isinstance(message, dict) or message.get("mode") not in tuple(_ROLES):
        raise BadRequestError(f"'slicing' needs a mode, one of {', '.join(_ROLES)}")
    mode = message["mode"]
    axes, start, counts = (integers(message, key) for key in ("axes", "start", "counts"))
    if len(start) != len(shape):
        return default_slicing(shape)
    roles = _ROLES[mode]
    if not len(set(axes)) == len(axes) == len(counts) == len(roles) or max(axes) >= len(shape):
        raise BadRequestError(
            f"a {mode} needs a different axis, and a count, for {', '.join(roles)}"
        )
    if len(former := integers(message, "shape")) == len(shape):
        counts = [shape[a] if n == former[a] else n for a, n in zip(axes, counts, strict=True)]
    start = [min(first, size - 1) for first, size in zip(start, shape, strict=True)]
    if mode == "rgb":
        if shape[axes[0]] != 3:
            return default_slicing(shape)
        start[axes[0]], counts[0] = 0, 3
    if mode == "tiles":
        counts[0] = min(counts[0], MOST_TILES)
    counts = [max(1, min(n, shape[a] - start[a])) for a, n in zip(axes, counts, strict=True)]
    return Slicing(mode, tuple(axes), tuple(start), tuple(counts))
