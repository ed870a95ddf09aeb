"""Named tensors in the bytes of TVM's `save_param_dict`."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from irviz.ir import Constant, NDArray
from irviz.ir.errors import LoadError, SaveError
from irviz.text.tensor_bytes import ByteReader, read_tensor, sized, write_tensor

_MAGIC = 0xF7E58D4F05049CB7


def save_param_dict(params: Mapping[str, Any]) -> bytes:
    """The bytes of a parameter file that holds these arrays, by name."""
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise SaveError("parameters are saved from a dict of arrays whose keys are strings")
    count = struct.pack("<Q", len(params))
    entries = [_entry(name, value) for name, value in params.items()]
    names, tensors = [name for name, _ in entries], [tensor for _, tensor in entries]
    return b"".join([struct.pack("<QQ", _MAGIC, 0), count, *names, count, *tensors])


def load_param_dict(param_bytes: bytes | bytearray | memoryview) -> dict[str, NDArray]:
    """The arrays in the bytes of a parameter file, by name."""
    if not isinstance(param_bytes, bytes | bytearray | memoryview):
        raise LoadError(f"expected the bytes of a parameter file, got {type(param_bytes).__name__}")
    try:
        return _read(ByteReader(param_bytes))
    except LoadError as error:
        raise LoadError(f"cannot read the parameters: {error}") from None


def _entry(name: str, value: Any) -> tuple[bytes, bytes]:
    try:
        array = value.array if isinstance(value, Constant) else np.asarray(value)
        return sized(name.encode()), write_tensor(array)
    except (SaveError, ValueError) as error:
        raise SaveError(f"cannot save the parameter {name!r}: {error}") from None


def _read(reader: ByteReader) -> dict[str, NDArray]:
    magic, _, count = reader.unpack("QQQ")
    if magic != _MAGIC:
        raise LoadError("the bytes do not start as a parameter file does")
    names = [reader.text() for _ in range(count)]
    if reader.unpack("Q") != (count,):
        raise LoadError("it has not one tensor for each name")
    params: dict[str, NDArray] = {}
    for name in names:
        if name in params:
            raise LoadError(f"it has two tensors called {name!r}")
        try:
            params[name] = read_tensor(reader).copy().view(NDArray)
        except LoadError as error:
            raise LoadError(f"at {name!r}, {error}") from None
    if reader.remaining:
        raise LoadError(f"{reader.remaining} bytes follow its last tensor")
    return params
