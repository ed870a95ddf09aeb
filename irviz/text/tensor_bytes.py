"""One tensor in TVM's binary form, as in a parameter file and in the metadata of a text."""

import json
import math
import struct
from typing import Any

import numpy as np

from irviz.ir import Array
from irviz.ir.dtypes import STRING, dtype_name, numpy_dtype
from irviz.ir.errors import LoadError, SaveError, UnsupportedError
from irviz.ir.types import MAX_RANK
from irviz.text.type_text import is_dtype

_MAGIC = 0xDD5E40F096B4A13F
_CPU = 1
_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_CODES = {"bool": (1, 1), "float8_e4m3fn": (6, 8), "float8_e5m2": (7, 8)} | {
    f"{_FAMILIES[code]}{bits}": (code, bits)
    for code, widths in {
        0: (8, 16, 32, 64), 1: (8, 16, 32, 64), 2: (16, 32, 64), 4: (16,), 5: (64, 128),
    }.items()
    for bits in widths
}  # fmt: skip
_DTYPES = {code: dtype for dtype, code in _CODES.items()}
# For a dtype that TVM lacks: the name follows the shape, and strings are a JSON list.
_NAMED_CODE = (255, 0)


class ByteReader:
    """Reads little-endian fields in order, and never past the end."""

    def __init__(self, data: bytes | bytearray | memoryview) -> None:
        self._data = memoryview(data)
        self._position = 0

    @property
    def remaining(self) -> int:
        """How many bytes are still unread."""
        return len(self._data) - self._position

    def take(self, size: int) -> memoryview:
        """The next `size` bytes."""
        if not 0 <= size <= self.remaining:
            raise LoadError(f"it is cut short: {size} bytes are needed, {self.remaining} are left")
        self._position += size
        return self._data[self._position - size : self._position]

    def unpack(self, fields: str) -> tuple[Any, ...]:
        """The next fields, in the notation of `struct`."""
        return struct.unpack(f"<{fields}", self.take(struct.calcsize(f"<{fields}")))

    def sized(self) -> memoryview:
        """The next bytes, as many as the count before them says."""
        return self.take(*self.unpack("Q"))

    def text(self) -> str:
        """The next string."""
        try:
            return str(self.sized(), "utf-8")
        except UnicodeDecodeError:
            raise LoadError("a name in it is not UTF-8") from None


def sized(data: bytes) -> bytes:
    """`data` after its length."""
    return struct.pack("<Q", len(data)) + data


def write_tensor(array: Array) -> bytes:
    """The bytes of `array`."""
    dtype = dtype_name(array.dtype)
    if not is_dtype(dtype):
        raise SaveError(f"a tensor of {dtype} cannot be saved")
    code = _CODES.get(dtype, _NAMED_CODE)
    header = struct.pack(
        f"<QQiiiBBH{array.ndim}q", _MAGIC, 0, _CPU, 0, array.ndim, *code, 1, *array.shape
    )
    if code == _NAMED_CODE:
        header += sized(dtype.encode())
    if dtype == STRING:
        return header + sized(json.dumps([_string_record(item) for item in array.flat]).encode())
    return header + sized(array.astype(numpy_dtype(dtype), copy=False).tobytes())


def read_tensor(reader: ByteReader) -> Array:
    """The next tensor. It shares the reader's memory."""
    magic, _, _, _, rank, code, bits, lanes = reader.unpack("QQiiiBBH")
    if magic != _MAGIC or not 0 <= rank <= MAX_RANK:
        raise LoadError("a tensor does not start as TVM's do")
    shape = reader.unpack(f"{rank}q")
    dtype = reader.text() if (code, bits) == _NAMED_CODE else _DTYPES.get((code, bits), "")
    if lanes != 1 or not is_dtype(dtype):
        raise LoadError(f"a tensor has an unknown dtype (code {code}, {bits} bits, {lanes} lanes)")
    data = reader.sized()
    try:
        flat = _strings(data) if dtype == STRING else np.frombuffer(data, numpy_dtype(dtype))
        if min(shape, default=0) >= 0 and flat.size == math.prod(shape):
            return with_plain_booleans(flat).reshape(shape)
    except (ValueError, TypeError, KeyError, RecursionError, UnsupportedError):
        pass
    raise LoadError(f"{len(data)} bytes are not a tensor of {dtype} with the shape {shape}")


def with_plain_booleans(array: Array) -> Array:
    """A file may store true as any byte but 0. Kernels and comparisons count on it being 1."""
    is_odd = array.dtype == bool and array.view(np.uint8).max(initial=0) > 1
    return np.asarray(array.view(np.uint8) != 0) if is_odd else array


def _string_record(item: object) -> object:
    if not isinstance(item, str | bytes):
        raise SaveError(f"a tensor of {type(item).__name__} objects cannot be saved")
    return item if isinstance(item, str) else {"hex": item.hex()}


def _strings(data: memoryview) -> Array:
    records = json.loads(bytes(data))
    return np.array([r if isinstance(r, str) else bytes.fromhex(r["hex"]) for r in records], object)
