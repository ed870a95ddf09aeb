"""Limits that keep a small program from exhausting the machine."""

from irviz.ir import Type
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import RunError
from irviz.ir.types import tensor_types_in

MAX_TENSOR_BYTES = 8 * 2**30
MAX_CALL_DEPTH = 100_000
DEFAULT_CACHE_BYTES = 2**30


def checked_bytes(type_: Type) -> int:
    """The bytes that the static tensors of `type_` take, if each is within the limit."""
    total = 0
    for tensor in tensor_types_in(type_):
        size = int(tensor.size) * numpy_dtype(tensor.dtype).itemsize if tensor.is_static else 0
        if size > MAX_TENSOR_BYTES:
            raise RunError(
                f"{tensor} would take {size / 2**30:,.1f} GiB, "
                f"and the limit for one tensor is {MAX_TENSOR_BYTES // 2**30} GiB"
            )
        total += size
    return total
