"""Kernels that only move elements.

They use the array's own namespace and do not import JAX, so the same code also rearranges NumPy
arrays of strings or of symbolic dimensions.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from irviz_kernels.geometry import Ints, axis_slices, layout_axes

AnyArray: TypeAlias = Any
_TWO_BITS = ("int2", "uint2")


def _namespace(array: AnyArray) -> Any:
    return np if isinstance(array, np.generic) else array.__array_namespace__()


def _joinable(array: AnyArray) -> AnyArray:
    """XLA aborts the process when it concatenates or pads 2-bit integers."""
    return array.astype(np.int8) if array.dtype.name in _TWO_BITS else array


def _as_before(result: AnyArray, source: AnyArray) -> AnyArray:
    return result.astype(source.dtype) if source.dtype.name in _TWO_BITS else result


def copy(data: AnyArray) -> AnyArray:
    return data


def transpose(data: AnyArray, *, axes: Ints | None) -> AnyArray:
    return _namespace(data).transpose(data, axes or None)


def reverse(data: AnyArray, *, axis: int) -> AnyArray:
    return _namespace(data).flip(data, axis)


def tile(data: AnyArray, *, reps: Ints) -> AnyArray:
    return _namespace(data).tile(data, reps)


def repeat(data: AnyArray, *, repeats: int, axis: int | None) -> AnyArray:
    return _namespace(data).repeat(data, repeats, axis)


def broadcast_to(data: AnyArray, *, shape: Ints, dtype: str = "") -> AnyArray:
    return _namespace(data).broadcast_to(data, shape)


def broadcast_to_like(data: AnyArray, like: AnyArray) -> AnyArray:
    return broadcast_to(data, shape=like.shape)


def concatenate(parts: Sequence[AnyArray], *, axis: int) -> AnyArray:
    return _as_before(_namespace(parts[0]).concatenate([*map(_joinable, parts)], axis), parts[0])


def stack(parts: Sequence[AnyArray], *, axis: int) -> AnyArray:
    return _as_before(_namespace(parts[0]).stack([*map(_joinable, parts)], axis), parts[0])


def split(data: AnyArray, *, indices_or_sections: int | Ints, axis: int) -> tuple[AnyArray, ...]:
    size = data.shape[axis]
    if isinstance(indices_or_sections, int):
        edges = [size // indices_or_sections * part for part in range(indices_or_sections + 1)]
    else:
        edges = [0, *indices_or_sections, size]
    leading = (slice(None),) * (axis % data.ndim)
    return tuple(data[(*leading, slice(start, stop))] for start, stop in pairwise(edges))


def strided_slice(data: AnyArray, **attrs: Any) -> AnyArray:
    slices = map(_clamped, axis_slices(data.ndim, **attrs), data.shape)
    return data[(*slices, ...)]


def _clamped(part: slice, size: int) -> slice:
    """The same slice in small numbers: exporters write 2**63 - 1 for "to the end"."""
    kept = range(size)[part]
    if len(kept) <= 1:
        return slice(kept[0], kept[0] + 1) if kept else slice(0, 0)
    return slice(kept.start, None if kept.stop < 0 else kept.stop, kept.step)


def slice_like(data: AnyArray, like: AnyArray, *, axes: Ints | None) -> AnyArray:
    slices = [slice(None)] * data.ndim
    for axis in axes or range(min(data.ndim, like.ndim)):
        slices[axis] = slice(like.shape[axis % data.ndim])
    return data[(*slices, ...)]


def take(
    data: AnyArray, indices: AnyArray, *, batch_dims: int, axis: int | None, mode: str
) -> AnyArray:
    xp = _namespace(data)
    if axis is None:
        data, axis = data.reshape(-1), 0
    axis %= data.ndim
    batch_dims += indices.ndim if batch_dims < 0 else 0
    shape = (*data.shape[:axis], *indices.shape[batch_dims:], *data.shape[axis + 1 :])
    if 0 in data.shape:
        return xp.zeros(shape, data.dtype)
    indices = _within(indices, data.shape[axis], mode)
    if not batch_dims:
        return xp.asarray(xp.take(data, indices, axis, mode="clip"), data.dtype)
    between, after = (1,) * (axis - batch_dims), (1,) * (data.ndim - axis - 1)
    count = math.prod(indices.shape[batch_dims:])
    spread = indices.reshape(*indices.shape[:batch_dims], *between, count, *after)
    return xp.take_along_axis(data, spread, axis).reshape(shape)


def gather(data: AnyArray, indices: AnyArray, *, axis: int) -> AnyArray:
    return data[element_index(data, indices, axis)]


def gather_nd(data: AnyArray, indices: AnyArray, *, batch_dims: int, **_: Any) -> AnyArray:
    batch = np.indices(indices.shape[1:], sparse=True)[:batch_dims]
    data, coordinates = with_coordinates(data, indices, batch_dims)
    return data[(*batch, *coordinates, ...)]


def with_coordinates(data: AnyArray, indices: AnyArray, axis: int) -> tuple[AnyArray, AnyArray]:
    """`data` and int64 `indices`. No coordinates at all become one, on a new `axis` of size 1."""
    if len(indices):
        return data, indices.astype("int64")
    return _namespace(data).expand_dims(data, axis), np.zeros((1, *indices.shape[1:]), "int64")


def element_index(data: AnyArray, indices: AnyArray, axis: int) -> tuple[AnyArray, ...]:
    """The index that pairs each of `indices` with its own place on every other axis."""
    index: list[AnyArray] = list(np.indices(indices.shape, sparse=True))
    index[axis] = indices.astype("int64")
    return tuple(index)


def _within(indices: AnyArray, size: int, mode: str) -> AnyArray:
    wide = indices.astype("uint64" if indices.dtype.kind == "u" else "int64")
    if mode == "fast":
        # The op's check refuses an index that is out of range, so none needs a division.
        return (wide + (wide < 0) * wide.dtype.type(size)).astype("int64")
    return (wide.clip(0, size - 1) if mode == "clip" else wide % size).astype("int64")


def pad(
    data: AnyArray, pad_value: AnyArray, *, pad_width: Sequence[Ints], pad_mode: str
) -> AnyArray:
    """A negative width crops. `pad_mode` is one of NumPy's."""
    if not data.ndim:
        return data
    added = [(max(before, 0), max(after, 0)) for before, after in pad_width]
    fill = (
        {"constant_values": _joinable(pad_value.astype(data.dtype))}
        if pad_mode == "constant"
        else {}
    )
    padded = _as_before(_namespace(data).pad(_joinable(data), added, pad_mode, **fill), data)
    kept = zip(pad_width, padded.shape, strict=True)
    return padded[tuple(slice(max(-low, 0), size + min(high, 0)) for (low, high), size in kept)]


def mirror_pad(data: AnyArray, *, mode: str, pad_width: Sequence[Ints]) -> AnyArray:
    return pad(data, None, pad_width=pad_width, pad_mode=mode.lower())


def layout_transform(data: AnyArray, *, src_layout: str, dst_layout: str) -> AnyArray:
    """A block that does not divide its axis is filled up with zeros."""
    if src_layout == dst_layout:
        return data
    source, target = dict(layout_axes(src_layout)), dict(layout_axes(dst_layout))
    letters = [name for name in source if name.isupper()]

    def paired(axes: dict[str, int]) -> list[str]:
        return [name for letter in letters for name in (letter, letter.lower()) if name in axes]

    sizes = dict(zip(source, data.shape, strict=True))
    whole = [sizes[letter] * sizes.get(letter.lower(), 1) for letter in letters]
    data = data.transpose([list(source).index(name) for name in paired(source)]).reshape(whole)
    blocks = [target.get(letter.lower(), 1) for letter in letters]
    filling = [(0, -size % block) for size, block in zip(whole, blocks, strict=True)]
    if any(after for _, after in filling):
        data = _namespace(data).pad(data, filling)
    counts = {name: n // block for name, n, block in zip(letters, data.shape, blocks, strict=True)}
    data = data.reshape([(target | counts)[name] for name in paired(target)])
    return data.transpose([paired(target).index(name) for name in target])


def depth_to_space(data: AnyArray, *, block_size: int, layout: str, mode: str) -> AnyArray:
    data = layout_transform(data, src_layout=layout, dst_layout="NCHW")
    batch, channels, height, width = data.shape
    depth, block = channels // block_size**2, (block_size, block_size)
    if mode == "DCR":
        data = data.reshape(batch, *block, depth, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        data = data.reshape(batch, depth, *block, height, width).transpose(0, 1, 4, 2, 5, 3)
    data = data.reshape(batch, depth, height * block_size, width * block_size)
    return layout_transform(data, src_layout="NCHW", dst_layout=layout)


def space_to_depth(data: AnyArray, *, block_size: int, layout: str, mode: str) -> AnyArray:
    data = layout_transform(data, src_layout=layout, dst_layout="NCHW")
    batch, channels, height, width = data.shape
    rows, columns = height // block_size, width // block_size
    data = data.reshape(batch, channels, rows, block_size, columns, block_size)
    order = (0, 1, 3, 5, 2, 4) if mode == "CRD" else (0, 3, 5, 1, 2, 4)
    data = data.transpose(order).reshape(batch, channels * block_size**2, rows, columns)
    return layout_transform(data, src_layout="NCHW", dst_layout=layout)
