"""Reading an image between its pixels."""

from collections.abc import Sequence
from itertools import product

import jax
import jax.numpy as jnp
from jax import Array

from irviz_kernels.interpolation import cubic_weight, linear_weight, weighted

_OLD_MODE_NAMES = {"bilinear": "linear", "bicubic": "cubic"}
_TAPS = {"nearest": (0,), "linear": (0, 1), "cubic": (-1, 0, 1, 2)}
_REACH = 3


def grid_sample(
    x: Array, grid: Array, *, align_corners: int, mode: str, padding_mode: str
) -> Array:
    """`x` at the points of `grid`, whose coordinates run from -1 to 1, the last axis's first."""
    mode = _OLD_MODE_NAMES.get(mode, mode)
    if mode not in _TAPS or padding_mode not in ("zeros", "border", "reflection"):
        raise NotImplementedError(f"mode={mode!r} and padding_mode={padding_mode!r}")
    points = []
    for axis, size in enumerate(x.shape[2:]):
        low, high = (0, size - 1) if align_corners else (-0.5, size - 0.5)
        points.append(low + (grid[..., -1 - axis] + 1) / 2 * (high - low))

    def one_image(image: Array, places: list[Array]) -> Array:
        return sample(image, places, mode, padding_mode, bool(align_corners))

    return jax.vmap(one_image)(x, points).astype(x.dtype)


def sample(
    image: Array,
    points: Sequence[Array],
    mode: str = "linear",
    padding: str = "zeros",
    align_corners: bool = False,
) -> Array:
    """Every channel of `image` at `points`, which holds one array of pixel coordinates per axis."""
    choices = []
    for point, size in zip(points, image.shape[1:], strict=True):
        if padding != "reflection":
            # Further out the result is the same, and a float could not tell the taps apart.
            point = point.clip(-_REACH, size + _REACH)
        base = jnp.rint(point) if mode == "nearest" else jnp.floor(point)
        taps = []
        for tap in _TAPS[mode]:
            place = base + tap
            weight = jnp.ones_like(point)
            if mode != "nearest":
                gap = place - point
                weight = linear_weight(gap) if mode == "linear" else cubic_weight(gap, -0.75)
            if padding == "zeros":
                weight = jnp.where((place >= 0) & (place < size), weight, 0)
            elif padding == "reflection":
                place = _reflected(place, size, align_corners)
            taps.append((place.clip(0, size - 1).astype(int), weight))
        choices.append(taps)
    indices, weights = zip(
        *(zip(*corner, strict=True) for corner in product(*choices)), strict=True
    )
    stacked = [jnp.stack(along) for along in zip(*indices, strict=True)]
    shares = jnp.stack([jnp.stack(parts).prod(0) for parts in weights])
    return weighted(image[:, *stacked], shares).sum(1)


def _reflected(place: Array, size: int, align_corners: bool) -> Array:
    period = max(2 * size - 2 if align_corners else 2 * size, 1)
    folded = place % period
    return jnp.where(folded < size, folded, period - folded - (not align_corners))
