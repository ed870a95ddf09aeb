"""Resizing, one axis at a time. The sample positions and weights are worked out on the host."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import Array

from irviz_kernels.dtypes import as_float
from irviz_kernels.geometry import Ints, scaled_size, spatial_letters
from irviz_kernels.interpolation import cubic_weight, linear_weight, weighted
from irviz_kernels.movement import layout_transform

_Host: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# Relay nudges a position that should be whole, so that rounding error does not move it.
_NUDGE = 1e-5


def resize(
    data: Array,
    *,
    size: Ints,
    layout: str,
    method: str,
    coordinate_transformation_mode: str,
    roi: Sequence[float] | None = None,
    rounding_method: str = "",
    cubic_alpha: float = -0.5,
    cubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: str = "",
) -> Any:
    mode, count, dtype = coordinate_transformation_mode, len(size), out_dtype or data.dtype
    rounding = rounding_method or ("round" if mode == "align_corners" else "floor")
    plain = "NC" + spatial_letters(count)
    data = layout_transform(data, src_layout=layout, dst_layout=plain)
    is_outside = np.zeros((), bool)
    for index, new in enumerate(size):
        axis, old = 2 + index, data.shape[2 + index]
        positions = _positions(old, new, mode, roi[index::count] if roi else (0.0, 0.0))
        is_outside = np.logical_or.outer(is_outside, (positions < 0) | (positions > old - 1))
        if method == "nearest_neighbor":
            data = jnp.take(data, _nearest(positions, rounding).astype(int), axis, mode="clip")
        elif method == "linear":
            data = _blend(data, axis, *_linear_taps(positions))
        else:
            data = _blend(data, axis, *_cubic_taps(positions, old, cubic_alpha, cubic_exclude))
    if mode == "tf_crop_and_resize":
        data = jnp.where(is_outside, jnp.asarray(extrapolation_value).astype(data.dtype), data)
    return layout_transform(data.astype(dtype), src_layout=plain, dst_layout=layout)


def upsampling(
    data: Array,
    *,
    layout: str,
    method: str,
    align_corners: bool = False,
    coordinate_transformation_mode: str = "",
    **scales: float,
) -> Any:
    """`scales` are scale_d, scale_h and scale_w, or the last two."""
    letters = spatial_letters(len(scales))
    plain = layout_transform(data, src_layout=layout, dst_layout="NC" + letters)
    factors = [scales[f"scale_{letter.lower()}"] for letter in letters]
    mode = "align_corners" if align_corners else "asymmetric"
    return resize(
        data,
        size=list(map(scaled_size, plain.shape[2:], factors)),
        layout=layout,
        method=method.removeprefix("bi").removeprefix("tri"),
        coordinate_transformation_mode=coordinate_transformation_mode or mode,
    )


def _positions(old: int, new: int, mode: str, region: Sequence[float]) -> _Host:
    """Where each of the `new` samples lies among the `old` ones."""
    index = np.arange(new, dtype=np.float64)
    match mode:
        case "asymmetric":
            return index * old / new
        case "align_corners":
            return index * (old - 1) / max(new - 1, 1)
        case "tf_half_pixel_for_nn":
            return (index + 0.5) * old / new
        case "tf_crop_and_resize":
            start, stop = region
            fraction = index / (new - 1) if new > 1 else index + 0.5
            return (start + fraction * (stop - start)) * (old - 1)
        case "pytorch_half_pixel" if new == 1:
            return index
    return (index + 0.5) * old / new - 0.5


def _nearest(positions: _Host, rounding: str) -> _Host:
    nearest: _Host
    if rounding in ("ceil", "round_prefer_floor"):
        nearest = np.ceil(positions - (_NUDGE if rounding == "ceil" else 0.5))
    else:
        nearest = np.floor(positions + (_NUDGE if rounding == "floor" else 0.5))
    return nearest


def _linear_taps(positions: _Host) -> tuple[_Host, _Host]:
    taps = np.floor(positions) + np.arange(2)[:, None]
    return taps, linear_weight(taps - positions)


def _cubic_taps(positions: _Host, size: int, alpha: float, exclude: int) -> tuple[_Host, _Host]:
    taps = np.floor(positions) + np.arange(-1, 3)[:, None]
    weights = cubic_weight(taps - positions, alpha)
    if exclude:
        weights *= (taps >= 0) & (taps < size)
        weights /= np.where(weights.any(0), weights.sum(0), 1)
    return taps, weights


def _blend(data: Array, axis: int, taps: _Host, weights: _Host) -> Array:
    """Written as offsets from one tap, so that a flat region stays exactly flat."""
    data = as_float(data)
    weights = weights.astype(data.dtype).reshape(*weights.shape, *[1] * (data.ndim - 1 - axis))
    base, *others = (jnp.take(data, tap.astype(int), axis, mode="clip") for tap in taps)
    anchor = jnp.where(jnp.isfinite(base), base, 0)
    pairs = zip(weights, [base, *others], strict=True)
    return sum((weighted(value - anchor, weight) for weight, value in pairs), anchor)
