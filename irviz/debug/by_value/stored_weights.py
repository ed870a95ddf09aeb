"""Gives a quantised weight back the fractions that it lost, from the weight that it was made of.

No scale is looked up. One is fitted, for the tensor or for each channel, so that it also takes in
a norm that was folded into the weight. The export's own scale still decides what the codes mean.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from irviz.debug.measures import is_inexact
from irviz.ir import Array

Axes = tuple[int, ...]

# Half a step, and the error of the fit.
_ROUNDING = 0.85
_FEWEST, _CORNER = 8, 32


@dataclass(frozen=True)
class StoredWeight:
    """`codes` are the rounding of `source`, scaled and shifted alike along `axes`, if it has one.

    Otherwise `resembles` may name a weight that they follow, but by more than rounding.
    """

    codes: Array
    source: Array | None = None
    axes: Axes = ()
    resembles: str = ""

    def unrounded(self, random: np.random.Generator | None = None) -> Array:
        """The codes with their fractions. With `random`, as far off as these may be."""
        codes = self.codes.astype(np.float32)
        noisy = codes
        # Only zeros become the lowest code throughout, and they lose nothing.
        is_zero = self.codes.itemsize == 1 and np.ptp(codes) == 0 and codes.max() in (0, -128)
        if random and not is_zero:
            noisy = codes + (random.integers(0, 2, codes.shape, np.int8) - np.float32(0.5))
        if self.source is None:
            return noisy
        # A channel of a few codes has lost its shape, not only its fractions.
        has_shape = codes.std(self.axes, keepdims=True) > 1
        return np.where(has_shape, _fitted(noisy, self.source, self.axes), noisy)


def stored_weight(codes: Array, weights: Mapping[str, Array]) -> StoredWeight:
    """`codes`, with the one among `weights` that they were made of."""
    if codes.itemsize > 1 or codes.size < _FEWEST:
        return StoredWeight(codes)
    corner = (slice(_CORNER),) * codes.ndim
    wide, resembles = codes.astype(np.float32), ""
    layouts = [(name, each) for name, w in weights.items() for each in _layouts(w, codes)]
    corners = np.array([source[corner] for _, source in layouts], np.float32)
    for axes in _groupings(codes) if layouts else ():
        fits = _fitted(wide[corner][None], corners, tuple(axis + 1 for axis in axes))
        misfits = np.nan_to_num((fits - wide[corner]).reshape(len(fits), -1).std(1), nan=np.inf)
        name, source = layouts[int(np.argmin(misfits))]
        if min(misfits) < 1 and np.abs(_fitted(wide, source, axes) - wide).max() <= _ROUNDING:
            return StoredWeight(codes, source, axes)
        if min(misfits) < wide[corner].std() / 3:
            resembles = resembles or name
    return StoredWeight(codes, resembles=resembles)


def _layouts(weight: Array, codes: Array) -> Iterator[Array]:
    if is_inexact(weight) and weight.size == codes.size:
        for each in (weight, weight.T) if weight.ndim == 2 else (weight,):
            if each.squeeze().shape == codes.squeeze().shape:
                yield each.reshape(codes.shape)


def _groupings(codes: Array) -> Iterator[Axes]:
    """The axes along which one scale holds: all, or all but that of the channels."""
    yield tuple(range(codes.ndim))
    for channels, count in enumerate(codes.shape[:2]):
        if count > 1 and codes.size >= _FEWEST * count:
            yield tuple(axis for axis in range(codes.ndim) if axis != channels)


def _fitted(codes: Array, source: Array, axes: Axes) -> Array:
    """The scaled and shifted `source` that is nearest to `codes`."""

    def mean(values: Array) -> Array:
        return np.asarray(values.mean(axes, np.float64, keepdims=True), np.float32)

    def slope(x: Array, y: Array) -> Array:
        return np.asarray(mean(x * y) / np.maximum(mean(x * x), 1e-37))

    source = source.astype(np.float32, copy=False)
    centre = mean(source)
    centred = source - centre
    zero = mean(codes) - slope(centred, codes) * centre
    # A zero point is whole, which settles it unless the weights lie far to one side.
    zero = np.where(centre**2 < mean(centred**2), np.rint(zero), zero)
    return np.asarray(slope(source, codes - zero) * source + zero)
