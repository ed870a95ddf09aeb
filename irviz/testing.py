"""TVM's helpers for tests."""

from typing import Any

import numpy as np

from irviz.nd import Device, cpu

__all__ = ["assert_allclose", "enabled_targets"]


def assert_allclose(actual: Any, desired: Any, rtol: float = 1e-7, atol: float = 1e-7) -> None:
    """Raise unless the two have the same shape, without broadcasting, and close values."""
    actual, desired = np.asarray(actual), np.asarray(desired)
    if actual.shape != desired.shape:
        raise AssertionError(f"the shapes differ: {actual.shape} against {desired.shape}")
    np.testing.assert_allclose(actual, desired, rtol=rtol, atol=atol)


def enabled_targets() -> list[tuple[str, Device]]:
    """The targets that programs can run on, each with its device: only the CPU."""
    return [("llvm", cpu())]
