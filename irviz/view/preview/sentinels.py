"""Elements that stand for "none" or "all" rather than for a number, as those of a mask do.

They are alike, huge, and far from all other elements. On one scale, the others would look alike.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from irviz.view.preview.elements import Array

# BERT masks with -10,000, to which a score is then added. A slice "to the end" has 2**31 - 1.
_HIGHEST_MASK, _LEAST_INDEX = -9000, 2**31 - 1
_LEAST_GAP, _MOST_SPREAD = 50, 1.05


@dataclass(frozen=True)
class Sentinels:
    """The `count` elements of at least this `magnitude`. `others` is the range of the rest."""

    count: int
    magnitude: float
    others: tuple[float, float] | None


def sentinels_among(pieces: Iterable[Array], low: float, high: float) -> Sentinels | None:
    """Those of a tensor whose finite elements go from `low` to `high`, if it has any."""
    if low > _HIGHEST_MASK and high < _LEAST_INDEX:
        return None
    count, sizes, ends = 0, list[float](), list[float]()
    for piece in pieces:
        numbers = piece[np.isfinite(piece)].astype(np.float64)
        is_far = (
            numbers <= _HIGHEST_MASK if piece.dtype.kind == "f" else abs(numbers) >= _LEAST_INDEX
        )
        far, near = abs(numbers[is_far]), numbers[~is_far]
        count += far.size
        sizes += [float(far.min()), float(far.max())] if far.size else []
        ends += [float(near.min()), float(near.max())] if near.size else []
    if not count or max(sizes) / _MOST_SPREAD > min(sizes):
        return None
    if max(map(abs, ends), default=0) > min(sizes) / _LEAST_GAP:
        return None
    return Sentinels(count, min(sizes), (min(ends), max(ends)) if ends else None)
