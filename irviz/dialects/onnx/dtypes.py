"""ONNX's numbers for element types, and the IR's names for them."""

import re
from typing import Any

import numpy as np
from onnx import helper

from irviz.ir import TensorType
from irviz.ir.dtypes import dtype_name
from irviz.ir.errors import SaveError

_UNKNOWN_PREFIX = "onnx_dtype_"
_NAMES = {
    code: dtype_name(helper.tensor_dtype_to_np_dtype(code))
    for code in helper.get_all_tensor_dtypes()
}
_CODES = {name: code for code, name in _NAMES.items()}


def dtype_from_onnx(code: int) -> str:
    """The name of an element type. One that the onnx package lacks is "onnx_dtype_<code>"."""
    return _NAMES.get(code) or f"{_UNKNOWN_PREFIX}{code}"


def dtype_to_onnx(name: str) -> int:
    """The `TensorProto.DataType` of the element type `name`."""
    if name in _CODES:
        return _CODES[name]
    unknown = re.fullmatch(rf"{_UNKNOWN_PREFIX}(-?\d+)", name)
    if unknown and abs(code := int(unknown[1])) < 2**31:
        return code
    raise SaveError(f"ONNX has no element type {name}")


def is_known_dtype(name: str) -> bool:
    """Whether the installed onnx package has this element type."""
    return name in _CODES


def shown_attribute(name: str, value: Any) -> Any:
    """An element type for its number, and a float as the float32 that the file holds."""
    if name in ("to", "dtype") and type(value) is int and value in _NAMES:
        return TensorType((), _NAMES[value])
    if isinstance(value, tuple):
        return tuple(shown_attribute("", item) for item in value)
    is_float32 = isinstance(value, float) and abs(value) <= np.finfo(np.float32).max
    return np.float32(value) if is_float32 else value
