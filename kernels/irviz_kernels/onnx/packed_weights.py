"""Weights of a few bits, with a scale and a zero point for each block. Low bits come first."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray


def _unpacked(packed: Any, bits: int) -> Any:
    """The numbers in these bytes, along the last axis."""
    parts = (packed[..., None] >> np.arange(0, 8, bits, dtype=np.uint8)) & np.uint8(2**bits - 1)
    return parts.reshape(*packed.shape[:-1], packed.shape[-1] * 8 // bits)


def matmul(
    a: Array,
    b: Array,
    scales: Array,
    zeros: Array | None,
    g_idx: Array | None,
    bias: Array | None,
    *,
    K: int,
    N: int,
    bits: int,
    block_size: int,
) -> Array:
    """`a` times the transpose of N rows of K weights."""
    if g_idx is not None:
        raise NotImplementedError("g_idx")
    if bits not in (2, 4, 8) or block_size < 16:
        raise NotImplementedError(f"bits={bits} and block_size={block_size}")
    blocks = -(-K // block_size)
    is_packed = zeros is not None and zeros.dtype == jnp.uint8
    row_sizes = {
        "B": (b, blocks * block_size * bits // 8),
        "scales": (scales, blocks),
        "zero_points": (zeros, -(-blocks * bits // 8) if is_packed else blocks),
        "bias": (bias, 1),
    }
    for name, (operand, size) in row_sizes.items():
        if operand is not None and (operand.size != N * size or not operand.size):
            raise NotImplementedError(f"{name} of the shape {operand.shape}")
    levels = _unpacked(b.reshape(N, blocks, -1), bits).astype(a.dtype)
    if zeros is None:
        levels -= 2 ** (bits - 1)
    else:
        rows = zeros.reshape(N, -1)
        levels -= (_unpacked(rows, bits) if is_packed else rows)[:, :blocks, None].astype(a.dtype)
    weights = levels * scales.reshape(N, blocks, 1).astype(a.dtype)
    product: Array = a @ weights.reshape(N, -1)[:, :K].T
    return product if bias is None else product + bias.reshape(N).astype(a.dtype)


def gather(
    data: NDArray[Any],
    indices: NDArray[Any],
    scales: NDArray[Any],
    zeros: NDArray[Any] | None,
    *,
    bits: int,
    block_size: int,
    gather_axis: int,
    quantize_axis: int,
) -> NDArray[Any]:
    """The chosen slices as floats. It runs on the host, which can index elements of 4 bits."""
    axis, blocked = gather_axis % data.ndim, quantize_axis % data.ndim
    is_packed = data.dtype == np.uint8 and bits < 8
    if "int" not in data.dtype.name or block_size < 1:
        raise NotImplementedError(f"data of {data.dtype} and block_size={block_size}")
    if is_packed and not axis < blocked == data.ndim - 1:
        raise NotImplementedError(f"bytes whose blocks lie along axis {blocked}")
    count, chosen = data.shape[axis], indices.reshape(-1).astype(np.int64)
    if (outside := chosen[(chosen < -count) | (chosen >= count)]).size:
        # Some releases of ONNX Runtime give zeros for it, and others an error.
        raise NotImplementedError(f"the index {outside[0]} for {count} slices")
    chosen %= max(count, 1)
    levels = data.take(chosen, axis)
    levels = _unpacked(levels, bits) if is_packed else levels
    shape = [*data.shape[:-1], data.shape[-1] * (8 // bits if is_packed else 1)]
    shape[blocked] = -(-shape[blocked] // block_size)
    if list(scales.shape) != shape:
        raise ValueError(f"scales must have the shape {tuple(shape)}, got {scales.shape}")

    def spread(parameter: NDArray[Any], is_packed: bool = False) -> NDArray[Any]:
        if axis == blocked:
            return parameter.take(chosen // block_size, axis)
        own = parameter.take(chosen, axis)
        own = _unpacked(own, bits) if is_packed else own
        return own.take(np.arange(levels.shape[blocked]) // block_size, blocked)

    middle = 2 ** (bits - 1) if data.dtype == np.uint8 else 0
    zero = middle if zeros is None else spread(zeros, is_packed).astype(np.int32)
    values = (levels.astype(np.int32) - zero) * spread(scales).astype(np.float64)
    result: NDArray[Any] = values.astype(scales.dtype)
    return result.reshape(*levels.shape[:axis], *indices.shape, *levels.shape[axis + 1 :])
