"""Previews of values: at most a screenful of a tensor, with statistics of all of it."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from irviz.view.messages import Reply
from irviz.view.preview.elements import Array, element_kind, exact_text, plottable
from irviz.view.preview.shrink import block_range, shrink
from irviz.view.preview.slicing import Slicing, default_slicing, read_slicing
from irviz.view.preview.statistics import Statistics, statistics

#: Cells along one side of a picture. At 8 bytes each, three such planes stay under 2 MB.
FINEST_RESOLUTION = 256
#: Up to this many visible elements also travel as exact text.
MOST_EXACT = 1024


def preview(
    array: Array,
    *,
    slicing: Any = None,
    resolution: int = FINEST_RESOLUTION,
    known: Statistics | None = None,
) -> Reply:
    """Describe `array` and draw the part that `slicing`, as the page sends it, selects.

    `known` saves computing the statistics again when only the view has changed.
    """
    found = known or statistics(array)
    kind = element_kind(array.dtype)
    content: dict[str, Any] = {
        "kind": "tensor",
        "dtype": "string" if kind == "text" else array.dtype.name,
        "elements": kind,
        "shape": list(array.shape),
        "statistics": asdict(found),
        "picture": None,
        "exact": None,
    }
    if array.size <= 1:
        return Reply(content | {"exact": [exact_text(element) for element in array.flat]})

    view = default_slicing(array.shape) if slicing is None else read_slicing(slicing, array.shape)
    planes = view.planes(array)
    if planes.size <= MOST_EXACT:
        content["exact"] = [exact_text(element) for element in planes.flat]
    numbers = plottable(planes)
    steps = _steps(view, planes.shape, max(1, min(resolution, FINEST_RESOLUTION)))
    if view.mode == "line":
        cells = np.concatenate(block_range(numbers, steps))
    else:
        cells = shrink(numbers, steps, centre=found.mean or 0.0)
    wire = np.dtype("<f4" if np.can_cast(numbers.dtype, np.float32) else "<f8")
    content["picture"] = {
        "slicing": asdict(view),
        "steps": list(steps),
        "size": list(cells.shape),
        "dtype": wire.name,
    }
    return Reply(content, [cells.astype(wire).tobytes()])


def _steps(view: Slicing, shape: tuple[int, ...], resolution: int) -> tuple[int, int]:
    """Return how many rows and columns one cell stands for."""
    channels, rows, columns = shape
    if view.mode == "tiles":
        resolution = max(1, resolution // math.ceil(math.sqrt(channels)))
    return math.ceil(rows / resolution), math.ceil(columns / resolution)
