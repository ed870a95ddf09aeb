"""Statistics and a histogram of a whole tensor, computed a bounded piece at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from irviz.view.preview.elements import Array, element_kind, exact_text, plottable
from irviz.view.preview.sentinels import Sentinels, sentinels_among

BINS = 48
_PIECE = 1 << 20


@dataclass(frozen=True)
class Extreme:
    """The least or greatest finite element: its value, its exact text and its first position."""

    value: float
    text: str
    index: tuple[int, ...]


@dataclass
class Statistics:
    """What a tensor holds. The extremes count finite elements.

    The mean, deviation and histogram count those that are no sentinels either.
    """

    size: int
    nans: int = 0
    infinities: int = 0
    zeros: int = 0
    first_nan: tuple[int, ...] | None = None
    first_infinity: tuple[int, ...] | None = None
    least: Extreme | None = None
    greatest: Extreme | None = None
    sentinels: Sentinels | None = None
    mean: float | None = None
    deviation: float | None = None
    histogram: list[int] = field(default_factory=list)

    @property
    def range(self) -> tuple[float, float] | None:
        """From the least to the greatest finite element that is no sentinel."""
        if self.sentinels:
            return self.sentinels.others
        return (self.least.value, self.greatest.value) if self.least and self.greatest else None


def extremes(array: Array) -> Statistics:
    """Count and locate the special elements of `array`, leaving its distribution out."""
    found = Statistics(array.size)
    if element_kind(array.dtype) == "text":
        return found
    least = greatest = None
    for start, piece in _pieces(array):
        found.zeros += piece.size - int(np.count_nonzero(piece))
        finite = np.isfinite(piece)
        offsets = None
        if not finite.all():
            _count_non_finite(found, piece, start, array.shape)
            offsets = np.flatnonzero(finite)
            piece = piece[offsets]
        if piece.size == 0:
            continue
        low, high = int(piece.argmin()), int(piece.argmax())
        if least is None or piece[low] < least[0]:
            least = piece[low], start + (low if offsets is None else int(offsets[low]))
        if greatest is None or piece[high] > greatest[0]:
            greatest = piece[high], start + (high if offsets is None else int(offsets[high]))
    if least is not None and greatest is not None:
        found.least, found.greatest = (
            Extreme(float(value), exact_text(value), _index(position, array.shape))
            for value, position in (least, greatest)
        )
        pieces = (piece for _, piece in _pieces(array))
        found.sentinels = sentinels_among(pieces, float(least[0]), float(greatest[0]))
    return found


def statistics(array: Array) -> Statistics:
    """Return the extremes of `array` with its mean, standard deviation and histogram."""
    found = extremes(array)
    if found.least is None or found.greatest is None or found.range is None:
        return found
    least, greatest = found.range
    # Work in units of the largest magnitude, so that no sum or square of float64 overflows.
    unit = max(abs(least), abs(greatest)) or 1.0
    low = least / unit
    span = greatest / unit - low
    whole = element_kind(array.dtype) in ("bool", "integer")
    bins = min(BINS, int(found.greatest.text) - int(found.least.text) + 1) if whole else BINS
    counts = np.zeros(bins if span else 1, np.int64)
    count, mean, squares = 0, 0.0, 0.0
    for _, piece in _pieces(array):
        numbers = piece[np.isfinite(piece)].astype(np.float64)
        numbers = (numbers[abs(numbers) <= unit] if found.sentinels else numbers) / unit
        if numbers.size == 0:
            continue
        shift, total = float(numbers.mean()) - mean, count + numbers.size
        squares += float(numbers.var()) * numbers.size + shift**2 * count * numbers.size / total
        mean += shift * numbers.size / total
        count = total
        slots = ((numbers - low) / (span or 1.0) * counts.size).astype(np.intp)
        counts += np.bincount(np.minimum(slots, counts.size - 1), minlength=counts.size)
    found.mean, found.deviation = mean * unit, math.sqrt(squares / count) * unit
    found.histogram = counts.tolist()
    return found


def _pieces(array: Array) -> Iterator[tuple[int, Array]]:
    """Yield the elements in row-major order, with each piece's offset, never copying them all."""
    start = 0
    for piece in np.nditer(
        array, flags=["external_loop", "buffered", "zerosize_ok"], order="C", buffersize=_PIECE
    ):
        numbers = plottable(np.asarray(piece))
        yield start, numbers
        start += numbers.size


def _count_non_finite(found: Statistics, piece: Array, start: int, shape: tuple[int, ...]) -> None:
    nans, infinities = np.flatnonzero(np.isnan(piece)), np.flatnonzero(np.isinf(piece))
    found.nans += nans.size
    found.infinities += infinities.size
    if found.first_nan is None and nans.size:
        found.first_nan = _index(start + int(nans[0]), shape)
    if found.first_infinity is None and infinities.size:
        found.first_infinity = _index(start + int(infinities[0]), shape)


def _index(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(position, shape))
