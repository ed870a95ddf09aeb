"""TVM's arrays and devices. An NDArray is a NumPy array, and the only device is the CPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from irviz.ir import NDArray
from irviz.ir.dtypes import dtype_name, numpy_dtype
from irviz.ir.errors import UnsupportedError

__all__ = ["Device", "NDArray", "array", "cpu", "device", "empty"]


@dataclass(frozen=True, repr=False)
class Device:
    """Where arrays are."""

    device_id: int = 0

    def __repr__(self) -> str:
        return f"cpu({self.device_id})"


def cpu(dev_id: int = 0) -> Device:
    """The CPU."""
    return Device(dev_id)


def device(dev_type: Any, dev_id: int = 0) -> Device:
    """The device for a target, which must be the CPU's."""
    if str(dev_type).partition(" ")[0] not in ("llvm", "c", "cpu"):
        raise UnsupportedError(f"irviz runs on the CPU only: use 'llvm', not {dev_type!r}")
    return Device(dev_id)


def array(arr: Any, device: Device | None = None) -> NDArray:
    """A copy of `arr` that has TVM's `numpy()` method."""
    return np.array(arr).view(NDArray)


def empty(shape: Any, dtype: Any = "float32", device: Device | None = None) -> NDArray:
    """An array to be filled."""
    return np.zeros(shape, numpy_dtype(dtype_name(dtype))).view(NDArray)
