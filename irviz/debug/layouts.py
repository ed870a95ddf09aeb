"""Finds how one tensor is another, laid out differently: reshaped, transposed or blocked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from irviz.debug.measures import gaps, is_text, widened
from irviz.ir import Array

Shape = tuple[int, ...]

_MOST_AXES = 5
_PROBES = 64
_CHANNEL_BLOCKS = 4, 8, 16


@dataclass(frozen=True)
class Layout:
    """A reshape to `split`, a transpose by `axes`, and a reshape to `shape`."""

    split: Shape
    axes: Shape
    shape: Shape

    def applied(self, tensor: Array) -> Array:
        """The reference's tensor, laid out as ours."""
        return tensor.reshape(self.split).transpose(self.axes).reshape(self.shape)


def find_layout(theirs: Array, ours: Array) -> Layout | None:
    """The layout in which `theirs` looks like `ours`, if it does in one and not as it stands."""
    if theirs.size != ours.size or not ours.size or is_text(theirs) or is_text(ours):
        return None
    theirs, flat = np.ascontiguousarray(theirs).reshape(theirs.shape), ours.reshape(-1)
    if not (positions := _telling_positions(flat)).size:
        is_reshaped = theirs.shape != ours.shape
        return Layout((ours.size,), (0,), ours.shape) if is_reshaped else None
    probes = widened(flat[positions])

    def misfit(layout: Layout) -> float:
        view = theirs.reshape(layout.split).transpose(layout.axes)
        found = view[np.unravel_index(positions, view.shape)]
        return float(np.minimum(gaps(found, probes) / np.abs(probes), 1).mean())

    as_it_stands = Layout((ours.size,), (0,), ours.shape)
    to_beat = misfit(as_it_stands) / 2 if theirs.shape == ours.shape else 0.4
    if to_beat < 0.01 / _PROBES:
        return None
    best = min([as_it_stands, *_transposes(theirs.shape, ours.shape)], key=misfit)
    return best if misfit(best) < min(to_beat, 0.4) else None


def _telling_positions(flat: Array) -> Array:
    """Where to probe. Zeros and infinities look the same in every layout."""

    def telling(elements: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.flatnonzero((elements != 0) & np.isfinite(elements))

    random = np.random.default_rng(0)
    drawn = random.integers(flat.size, size=16 * _PROBES)
    if (found := drawn[telling(flat[drawn])]).size >= _PROBES:
        return found[:_PROBES]
    return random.choice(found, _PROBES) if (found := telling(flat)).size else found


def _transposes(theirs: Shape, ours: Shape) -> Iterator[Layout]:
    old, new = (tuple(size for size in shape if size > 1) for shape in (theirs, ours))
    for axes in permutations(range(len(old))) if 1 < len(old) <= _MOST_AXES else ():
        yield Layout(old, axes, ours)
    for axes in permutations(range(len(new))) if 1 < len(new) <= _MOST_AXES else ():
        yield Layout(tuple(new[axes.index(axis)] for axis in range(len(new))), axes, ours)
    for block in _CHANNEL_BLOCKS if len(theirs) > 2 else ():
        if theirs[1] % block == 0:
            yield Layout((theirs[0], theirs[1] // block, block, -1), (0, 1, 3, 2), ours)
