"""Between ONNX's tensors and the data of constants. Elements are decoded on first use."""

from __future__ import annotations

import math
import re
from functools import lru_cache

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from irviz.dialects.onnx.dtypes import dtype_from_onnx, dtype_to_onnx, is_known_dtype
from irviz.dialects.onnx.external import DataUnavailableError, ExternalFiles
from irviz.ir import Array, TensorData, TensorType
from irviz.ir.dtypes import STRING, numpy_dtype
from irviz.ir.errors import LoadError, SaveError
from irviz.ir.types import MAX_RANK
from irviz.text.tensor_bytes import with_plain_booleans

_MAX_ELEMENTS = 1 << 58


class StoredTensor(TensorData):
    """A tensor as the file stored it. `raw` holds its bytes where `proto` does not."""

    def __init__(
        self,
        proto: TensorProto,
        type_: TensorType,
        raw: memoryview | None = None,
        missing: str | None = None,
    ) -> None:
        decode = None if missing else lambda: with_plain_booleans(_decoded(proto, type_, raw))
        super().__init__(type_, decode, missing=missing)
        self.proto = proto
        self.raw = raw

    @property
    def is_external(self) -> bool:
        """Whether the file kept the elements in another file."""
        return self.proto.data_location == TensorProto.EXTERNAL


def tensor_from_onnx(
    proto: TensorProto, files: ExternalFiles | None = None, raw: memoryview | None = None
) -> StoredTensor:
    """The data of `proto`, checked against its declared size. `raw` stands for its `raw_data`."""
    files = files or ExternalFiles()
    try:
        type_ = stored_type(tuple(proto.dims), proto.data_type)
        return _stored_tensor(proto, type_, files, raw)
    except DataUnavailableError as error:
        files.unavailable.append(f"the tensor {proto.name!r} has no data: {error}")
        return StoredTensor(proto, type_, missing=files.unavailable[-1])
    except LoadError as error:
        raise LoadError(f"the tensor {proto.name!r} is invalid: {error}") from None


def tensor_to_onnx(tensor: TensorData) -> TensorProto:
    """A message that holds all of `tensor`."""
    proto = TensorProto()
    if (raw := describe_tensor(proto, tensor)) is not None:
        proto.raw_data = bytes(raw)
    return proto


def describe_tensor(proto: TensorProto, tensor: TensorData) -> memoryview | None:
    """Fill `proto` in, but for the raw bytes that are returned for the caller to place."""
    if isinstance(tensor, StoredTensor):
        proto.CopyFrom(tensor.proto)
        if tensor.is_external and tensor.raw is not None:
            proto.ClearField("data_location")
            proto.ClearField("external_data")
        if tensor.raw is None and proto.HasField("raw_data"):
            proto.ClearField("raw_data")
            return memoryview(tensor.proto.raw_data)
        return tensor.raw
    if tensor.missing is not None or not isinstance(tensor.type, TensorType):
        raise SaveError(tensor.missing or f"a constant of type {tensor.type} is no tensor")
    array, dtype = tensor.array, tensor.type.dtype
    proto.dims.extend(array.shape)
    proto.data_type = dtype_to_onnx(dtype)
    if dtype == STRING:
        proto.string_data.extend(map(encode_text, array.reshape(-1).tolist()))
        return None
    if _bits(dtype) < 8:
        return memoryview(numpy_helper.from_array(array).raw_data)
    return np.ascontiguousarray(array, numpy_dtype(dtype)).reshape(-1).view(np.uint8).data


def decode_text(data: bytes) -> str | bytes:
    """An ONNX string as text, or as it is if it is not UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def encode_text(text: str | bytes) -> bytes:
    """The inverse of `decode_text`."""
    return text if isinstance(text, bytes) else text.encode()


@lru_cache(maxsize=1024)
def stored_type(dims: tuple[int, ...], data_type: int) -> TensorType:
    """The type of a tensor that a file stores with this shape and element type."""
    if len(dims) > MAX_RANK:
        raise LoadError(f"it has {len(dims)} dimensions, and the limit is {MAX_RANK}")
    if min(dims, default=0) < 0 or math.prod(filter(None, dims)) > _MAX_ELEMENTS:
        raise LoadError(f"no tensor can have the shape {list(dims)}")
    return TensorType(dims, dtype_from_onnx(data_type))


@lru_cache
def _bits(dtype: str) -> int:
    narrow = re.match(r"(?:u?int|float)([246])(?!\d)", dtype)
    return int(narrow[1]) if narrow else 8 * numpy_dtype(dtype).itemsize


def _stored_tensor(
    proto: TensorProto, type_: TensorType, files: ExternalFiles, raw: memoryview | None
) -> StoredTensor:
    is_external = proto.data_location == TensorProto.EXTERNAL
    if not is_known_dtype(type_.dtype) or proto.HasField("segment"):
        reason = "is a segment" if is_known_dtype(type_.dtype) else "has an unknown element type"
        raw = files.bytes_of(proto, None) if is_external else raw
        return StoredTensor(proto, type_, raw, missing=f"the tensor {proto.name!r} {reason}")
    count, bits = math.prod(type_.concrete_shape), _bits(type_.dtype)
    size = -(-count * bits // 8)
    if type_.dtype == STRING and (is_external or raw is not None):
        raise LoadError("strings cannot be stored as raw bytes")
    if is_external:
        raw = files.bytes_of(proto, size)
    elif type_.dtype != STRING and (raw is not None or proto.HasField("raw_data")):
        _check_size(type_, size, len(proto.raw_data if raw is None else raw), "bytes")
    else:
        # Each entry holds half a complex number, or a byte's worth of 2-bit or 4-bit elements.
        entries = 2 * count if "complex" in type_.dtype else size if bits in (2, 4) else count
        field = getattr(proto, helper.tensor_dtype_to_field(proto.data_type))
        _check_size(type_, entries, len(field), "values")
    return StoredTensor(proto, type_, raw)


def _check_size(type_: TensorType, needed: int, stored: int, unit: str) -> None:
    if needed != stored:
        raise LoadError(f"it is declared {type_}, which takes {needed} {unit}, but has {stored}")


def _decoded(proto: TensorProto, type_: TensorType, raw: memoryview | None) -> Array:
    shape = type_.concrete_shape
    if type_.dtype == STRING:
        return np.array(list(map(decode_text, proto.string_data)), object).reshape(shape)
    if _bits(type_.dtype) >= 8 and (raw is not None or proto.HasField("raw_data")):
        data = proto.raw_data if raw is None else raw
        return np.frombuffer(data, numpy_dtype(type_.dtype)).reshape(shape)
    if raw is not None:
        proto = TensorProto(dims=shape, data_type=proto.data_type, raw_data=bytes(raw))
    return numpy_helper.to_array(proto)
