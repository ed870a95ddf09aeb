"""Resizes one axis at a time. The samples to take and their weights are found on the host."""

import math
from collections.abc import Callable, Mapping

import jax.numpy as jnp
import numpy as np
from jax import Array

from irviz_kernels.interpolation import cubic_weight, linear_weight, weighted
from irviz_kernels.onnx.arrays import HostArray

_ROUNDINGS: dict[str, Callable[[HostArray], HostArray]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def resize(
    x: Array,
    target: Mapping[int, tuple[int, float | None]],
    roi: HostArray | None,
    *,
    mode: str,
    coordinate_transformation_mode: str = "asymmetric",
    nearest_mode: str | None = None,
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    antialias: int = 0,
) -> Array:
    """`target` gives each resized axis its size and, unless that is the sizes' ratio, its scale."""
    if mode not in ("nearest", "linear", "cubic"):
        raise NotImplementedError(f"mode={mode!r}")
    if mode != "nearest" and jnp.issubdtype(x.dtype, jnp.integer):
        raise NotImplementedError(f"mode={mode!r} on {x.dtype}, for which no rounding is specified")
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    ends = roi if crops and roi is not None else np.repeat([0.0, 1.0], len(target))
    if ends.size != 2 * len(target):
        raise ValueError(f"roi must hold {2 * len(target)} numbers, got {ends.tolist()}")
    regions = ends.reshape(2, -1).T.tolist()
    result = x if mode == "nearest" else x.astype(jnp.promote_types(x.dtype, jnp.float32))
    is_outside = np.zeros((), bool)
    for (axis, (new, given)), region in zip(target.items(), regions, strict=True):
        old = x.shape[axis]
        scale = given or new / max(old, 1)
        if new == old and scale == 1 and not crops:
            continue
        source = _source(coordinate_transformation_mode, old, new, scale, *region)
        upright = [new if n == axis else 1 for n in range(x.ndim)]
        if crops:
            is_outside = is_outside | ((source < 0) | (source > old - 1)).reshape(upright)
        if mode == "nearest":
            # Before opset 11 there was no choice of rounding.
            rounded = _ROUNDINGS[nearest_mode or ("ceil" if scale < 1 else "floor")](source)
            result = jnp.take(result, rounded.astype(int), axis, mode="clip")
            continue
        squeeze = min(scale, 1) if antialias else 1
        reach = math.ceil((2 if mode == "cubic" else 1) / squeeze)
        taps = np.floor(source).astype(int) + np.arange(1 - reach, reach + 1)[:, None]
        distances = (taps - source) * squeeze
        is_cubic = mode == "cubic"
        weights = cubic_weight(distances, cubic_coeff_a) if is_cubic else linear_weight(distances)
        if exclude_outside:
            weights = weights * ((taps >= 0) & (taps < old))
        weights = (weights / np.where(weights.any(0), weights.sum(0), 1)).astype(result.dtype)
        samples = jnp.take(result, taps.clip(0, old - 1), axis)
        result = weighted(jnp.moveaxis(samples, axis, 0), weights.reshape(len(taps), *upright))
        result = result.sum(0)
    if is_outside.any():
        result = jnp.where(is_outside, extrapolation_value, result)
    return result.astype(x.dtype)


def _source(
    transform: str, old: int, new: int, scale: float, start: float, end: float
) -> HostArray:
    """Where in the input each output position lies. In float32, so that ties fall as elsewhere."""
    position, factor = np.arange(new, dtype=np.float32), np.float32(scale)
    centred: HostArray = (position + 0.5) / factor - 0.5
    match transform:
        case "half_pixel":
            return centred
        case "half_pixel_symmetric":
            return centred + old / 2 * (1 - new / (scale * old))
        case "pytorch_half_pixel":
            return centred if new > 1 else position
        case "asymmetric":
            return position / factor
        case "tf_half_pixel_for_nn":
            return (position + 0.5) / factor
        case "align_corners":
            return position * (old - 1) / max(new - 1, 1)
        case "tf_crop_and_resize" if new > 1:
            return start * (old - 1) + position * (end - start) * (old - 1) / (new - 1)
        case "tf_crop_and_resize":
            return position + (start + end) / 2 * (old - 1)
    raise NotImplementedError(f"coordinate_transformation_mode={transform!r}")
