"""Seeded random numbers, on the host. A node's own `seed` goes before the one made for it."""

import numpy as np

from irviz_kernels.onnx.arrays import HostArray, Ints


def normal(
    shape: Ints, *, mean: float, scale: float, seed: float | None, node_seed: int
) -> HostArray:
    """Draws from a normal distribution."""
    return _generator(seed, node_seed).normal(mean, scale, shape)


def uniform(
    shape: Ints, *, low: float, high: float, seed: float | None, node_seed: int
) -> HostArray:
    """Draws from `low` up to `high`."""
    return np.asarray(low + (high - low) * _generator(seed, node_seed).random(shape, np.float32))


def bernoulli(chances: HostArray, *, seed: float | None, node_seed: int) -> HostArray:
    """True with each of these chances."""
    return np.asarray(_generator(seed, node_seed).random(chances.shape) < chances)


def multinomial(
    logits: HostArray, *, sample_size: int, seed: float | None, node_seed: int
) -> HostArray:
    """For each row, `sample_size` classes drawn by the softmax of its logits."""
    weights = np.exp(logits.astype(np.float64) - logits.max(1, keepdims=True))
    generator, classes = _generator(seed, node_seed), logits.shape[1]
    rows = [generator.choice(classes, sample_size, p=row / row.sum()) for row in weights]
    return np.array(rows, np.int64).reshape(len(logits), sample_size)


def _generator(seed: float | None, node_seed: int) -> np.random.Generator:
    if seed is None:
        return np.random.default_rng(node_seed)
    trip = node_seed >> 32
    return np.random.default_rng([int(np.float32(seed).view(np.uint32)), trip])
