"""Fourier transforms. A complex number is a last axis of two, and a real one a last axis of one."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from irviz_kernels.onnx.arrays import HostArray


def dft(
    x: Array, length: HostArray | None, axis: HostArray | None, *, inverse: int, onesided: int
) -> Array:
    """The transform along `axis`, of the signal cut or filled with zeros to `length`."""
    along = (-2 if axis is None else int(axis.item())) % x.ndim
    size = None if length is None else int(length.item())
    if size is not None and size < 1:
        raise ValueError(f"dft_length must be positive, got {size}")
    if inverse and onesided:
        return jnp.fft.irfft(_numbers(x), size, along)[..., None].astype(x.dtype)
    transform = jnp.fft.ifft if inverse else jnp.fft.rfft if onesided else jnp.fft.fft
    return _pairs(transform(_numbers(x), size, along)).astype(x.dtype)


def stft(
    signal: Array, step: HostArray, window: Array | None, length: HostArray | None, *, onesided: int
) -> Array:
    """The transform of each frame of each signal."""
    whole = signal.shape[1]
    size = int(length.item()) if length is not None else whole if window is None else len(window)
    starts = jnp.arange(0, whole - size + 1, int(step.item()))
    # PyTorch exports a real signal without its last axis.
    samples = _numbers(signal[..., None] if signal.ndim == 2 else signal)
    frames = samples[:, starts[:, None] + jnp.arange(size)]
    if window is not None:
        frames = frames * window
    transform = jnp.fft.rfft if onesided and jnp.isrealobj(frames) else jnp.fft.fft
    bins = size // 2 + 1 if onesided else size
    return _pairs(transform(frames)[..., :bins]).astype(signal.dtype)


def mel_weight_matrix(
    bands: int, dft_length: int, sample_rate: int, lowest: float, highest: float
) -> HostArray:
    """Triangles over the bins of a one-sided spectrum, evenly spaced on the mel scale."""
    low, high = (2595 * np.log10(1 + hertz / 700) for hertz in (lowest, highest))
    mels = low + np.arange(bands + 2) * (high - low) / (bands + 2)
    corners = (dft_length + 1) * (700 * (10 ** (mels / 2595) - 1)) // sample_rate
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(dft_length // 2 + 1)[:, None]
    rising = (bins - left) / np.maximum(peak - left, 1)
    falling = (right - bins) / np.maximum(right - peak, 1)
    return np.where(bins == peak, 1, np.where(bins < peak, rising, falling).clip(min=0))


def _numbers(x: Array) -> Array:
    if x.shape[-1] not in (1, 2):
        raise ValueError(f"the last axis must be 1 for real numbers or 2 for complex: {x.shape}")
    # In float32, a bin that should be zero is left with a millionth of the signal.
    x = x.astype(jnp.float64)
    return lax.complex(x[..., 0], x[..., 1]) if x.shape[-1] == 2 else x[..., 0]


def _pairs(z: Array) -> Array:
    return jnp.stack([z.real, z.imag], -1)
