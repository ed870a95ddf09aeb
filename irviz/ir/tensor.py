"""The data behind a constant, read only when someone needs it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from irviz.ir.errors import RunError
from irviz.ir.types import TensorType, Type

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


class NDArray(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array that also answers to TVM's `numpy()`."""

    def numpy(self) -> Array:
        """A plain, writable copy."""
        return np.array(self)

    asnumpy = numpy


class TensorData:
    """A tensor of known type, shared by every copy of the constant that holds it.

    `load` is called at most once. Without it the data is a placeholder, and `missing` says why.
    A file format may subclass this to keep the tensor as it was stored.
    """

    # True for the default of an input, which a run may replace by the constant's tensor name.
    is_default = False

    def __init__(
        self, type_: Type, load: Callable[[], Array] | None = None, *, missing: str | None = None
    ) -> None:
        self.type = type_
        self.missing = missing
        self._load = load

    @classmethod
    def of(cls, value: Any) -> TensorData:
        """A copy of `value`, so that later changes to it leave the program alone."""
        array = np.array(value, order="C")
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder())
        array.flags.writeable = False
        data = TensorData(TensorType(array.shape, array.dtype))
        data.array = array
        return data

    def __reduce__(self) -> tuple[Any, ...]:
        marks = {"is_default": self.is_default}
        if self.missing is not None:
            return TensorData, (self.type,), {"missing": self.missing, **marks}
        return TensorData.of, (self.array,), marks

    def marked(self, *, is_default: bool) -> Self:
        """The same stored data, as the default of an input or as a plain constant's."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), is_default=is_default)
        return copy

    @cached_property
    def array(self) -> Array:
        """The elements, read-only."""
        if self._load is None:
            raise RunError(self.missing or "a constant has no data")
        array = self._load()
        array.flags.writeable = False
        return array

    @cached_property
    def digest(self) -> bytes:
        """Equal for tensors of the same type and bits, and for placeholders of the same type."""
        digest = hashlib.sha256(str(self.type).encode())
        if self.missing is None:
            flat = np.ascontiguousarray(self.array).reshape(-1)
            is_text = flat.dtype.kind in "OSUT"
            digest.update(repr(flat.tolist()).encode() if is_text else flat.view(np.uint8).data)
        return digest.digest()
