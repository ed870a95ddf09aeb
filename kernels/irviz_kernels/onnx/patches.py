"""Ops on the patches that a convolution's windows cover."""

from collections.abc import Sequence
from math import prod

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from irviz_kernels.onnx.arrays import HostArray, Ints
from irviz_kernels.onnx.sampling import sample


def col2im(
    columns: Array,
    image_shape: HostArray,
    block_shape: HostArray,
    *,
    dilations: Ints | None,
    pads: Ints | None,
    strides: Ints | None,
) -> Array:
    """The image in which each pixel is the sum of the patches' elements that lie on it."""
    sizes, block = image_shape.tolist(), block_shape.tolist()
    places = _patch_places(sizes, block, dilations, pads, strides).reshape(
        len(sizes), prod(block), -1
    )
    if columns.shape[1] % prod(block) or columns.shape[2] != places.shape[2]:
        raise ValueError(f"{columns.shape} does not hold {places.shape[2]} patches of {block}")
    patches = columns.reshape(len(columns), -1, *places.shape[1:])
    image = jnp.zeros((*patches.shape[:2], *sizes), columns.dtype)
    return image.at[:, :, *places].add(patches, mode="drop", wrap_negative_indices=False)


def deform_conv(
    x: Array,
    weight: Array,
    offsets: Array,
    bias: Array | None,
    mask: Array | None,
    *,
    dilations: Ints | None,
    group: int,
    offset_group: int,
    pads: Ints | None,
    strides: Ints | None,
) -> Array:
    """A convolution in which each tap of each window is moved by its offset."""
    (batch, channels, *sizes), taps = x.shape, prod(weight.shape[2:])
    places = _patch_places(sizes, weight.shape[2:], dilations, pads, strides)
    out_sizes = places.shape[1 + len(sizes) :]
    moves = offsets.reshape(batch * offset_group, taps, len(sizes), *out_sizes).swapaxes(1, 2)
    points = moves + places.reshape(len(sizes), taps, *out_sizes).astype(np.float32)
    images = x.reshape(batch * offset_group, channels // offset_group, *sizes)
    patches = jax.vmap(lambda image, where: sample(image, list(where)))(images, points)
    if mask is not None:
        patches = patches * mask.reshape(batch * offset_group, 1, taps, *out_sizes)
    result = jnp.einsum(
        "ngkp,gok->ngop",
        patches.reshape(batch, group, channels // group * taps, -1),
        weight.reshape(group, len(weight) // group, -1),
    ).reshape(batch, len(weight), *out_sizes)
    if bias is not None:
        result = result + bias.reshape(-1, *[1] * len(sizes))
    return result.astype(x.dtype)


def _patch_places(
    sizes: Sequence[int],
    block: Sequence[int],
    dilations: Ints | None,
    pads: Ints | None,
    strides: Ints | None,
) -> HostArray:
    """The pixel under each tap of each window, by axis, then tap, then window."""
    rank = len(sizes)
    gaps, steps = np.array(dilations or (1,) * rank), np.array(strides or (1,) * rank)
    before, after = np.reshape(pads or (0,) * 2 * rank, (2, rank))
    counts = (np.array(sizes) + before + after - (np.array(block) - 1) * gaps - 1) // steps + 1
    grid = np.indices((*block, *counts))
    places: HostArray = (grid[:rank].T * gaps + grid[rank:].T * steps - before).T
    return places
