"""PyTorch's tensors as NumPy's and back, over the same memory."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from irviz.ir import Array, TensorData, TensorType
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import RunError, UnsupportedError
from irviz.runtime.value import read_only

_BITS = {1: torch.uint8, 2: torch.int16}


def require_plain(tensor: torch.Tensor, what: str) -> None:
    """Refuse a tensor that is not a block of the CPU's memory."""
    if tensor.device.type != "cpu":
        raise UnsupportedError(
            f"{what} is on {tensor.device}, and irviz works on the CPU: capture a copy there"
        )
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if tensor.layout != torch.strided or tensor.is_nested or is_wrapper:
        raise UnsupportedError(f"{what} is sparse, nested or wrapped, which irviz cannot capture")
    if torch.nn.parameter.is_lazy(tensor):
        raise UnsupportedError(f"{what} is lazy: run the model once before you capture it")


def tensor_type(tensor: torch.Tensor) -> TensorType:
    """A quantised tensor is held as the floats that it stands for."""
    dtype = "float32" if tensor.is_quantized else str(tensor.dtype).removeprefix("torch.")
    return TensorType(tuple(tensor.shape), dtype)


def as_array(tensor: torch.Tensor) -> Array:
    """A read-only view."""
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.detach()
    dtype = numpy_dtype(tensor_type(tensor).dtype)
    if dtype.type.__module__ != "numpy":
        tensor = tensor.view(_BITS[dtype.itemsize])
    return read_only(tensor.numpy(force=True).view(dtype))


def as_tensor(array: Array) -> torch.Tensor:
    """A contiguous tensor, which nothing may write to."""
    array = np.require(array, requirements=["C", "A"])
    is_foreign = array.dtype.type.__module__ != "numpy"
    bits = array.view(f"i{array.itemsize}") if is_foreign else array
    # PyTorch has no read-only tensors, and would warn of that.
    interface = bits.__array_interface__ | {"data": (bits.ctypes.data, False)}
    tensor = torch.from_numpy(np.asarray(SimpleNamespace(__array_interface__=interface, of=bits)))
    return tensor.view(getattr(torch, array.dtype.name)) if is_foreign else tensor


def scalar_tensor(number: float) -> torch.Tensor:
    """A Python number, with all its digits."""
    return torch.tensor(number, dtype=torch.float64 if isinstance(number, float) else None)


class SharedWeight(TensorData):
    """A weight that is still the model's. Once that is changed in place, it has no value here."""

    def __init__(self, tensor: torch.Tensor, name: str) -> None:
        super().__init__(tensor_type(tensor))
        self._tensor, self._name, self._array = tensor, name, as_array(tensor)
        self.seal()

    def seal(self, is_state: Callable[[torch.Tensor], bool] = lambda _: False) -> None:
        """Take the weight as it is now. One that `is_state` is copied, as each run changes it."""
        if is_state(self._tensor):
            self._tensor = self._tensor.clone()
            self._array = as_array(self._tensor)
        self._version = self._writes()

    def require_unchanged(self) -> None:
        """Raise if the weight was written to since."""
        if self._writes() != self._version:
            raise RunError(f"{self._name} has changed since the model was captured: {ADVICE}")

    @property
    def array(self) -> Array:
        self.require_unchanged()
        return self._array

    def _writes(self) -> Any:
        return None if self._tensor.is_inference() else self._tensor._version


ADVICE = "a capture shares its weights, so capture it again, or change a copy.deepcopy of it"
