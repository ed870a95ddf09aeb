"""NumPy versions of the ops for which the tutorial on DynamicToStatic asks `topi.testing`."""

import numpy as np


def resize(data, scales, layout, method, coordinates):
    """Resize one axis after another. `scales` are for the layout's D, H and W, in that order."""
    axes = [layout.index(name) for name in "DHW" if name in layout]
    for axis, scale in zip(axes, scales, strict=True):
        old = data.shape[axis]
        new = round(old * scale)
        step = {"asymmetric": old / new, "align_corners": (old - 1) / max(new - 1, 1)}[coordinates]
        places = np.arange(new) * step
        if method == "nearest_neighbor":
            data = np.take(data, np.floor(places + 1e-9).astype(int), axis)
        else:
            weights = np.maximum(0, 1 - abs(places[:, None] - np.arange(old)))
            data = np.moveaxis(np.tensordot(weights, data, (1, axis)), 0, axis).astype(data.dtype)
    return data


def one_hot(indices, on_value, off_value, depth, axis, dtype):
    is_on = np.moveaxis(np.eye(depth, dtype=bool)[indices], -1, axis)
    return np.where(is_on, on_value, off_value).astype(dtype)


def strided_slice(data, begin, end, strides, slice_mode):
    if slice_mode == "size":
        end = [None if size < 0 else start + size for start, size in zip(begin, end, strict=True)]
        strides = [1] * len(begin)
    return data[tuple(map(slice, begin, end, strides))]
