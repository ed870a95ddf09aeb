"""Scalar constants and floating-point attributes, to text and back."""

import math
import re

import numpy as np

from irviz.ir import Array, TensorData, TensorType

NUMBER = (
    r"(?:[0-9]+(?:\.[0-9]+|\.(?=f))?(?:[eE][-+]?[0-9]+)?(?:f[0-9]*|i[0-9]+)?"
    r"|(?:inf|nan)f[0-9]*\b)"
)
is_number = re.compile(NUMBER).fullmatch
_SUFFIXES = {
    "int16": "i16", "int32": "", "int64": "i64", "float16": "f16", "float32": "f", "float64": "f64",
}  # fmt: skip
_DTYPES = {suffix: dtype for dtype, suffix in _SUFFIXES.items()} | {
    "i8": "int8", "i32": "int32", "f32": "float32",
}  # fmt: skip
_PARTS = re.compile(r"(-?(?:inf|nan|[0-9.eE+\-]+))(.*)")


def scalar_text(tensor: TensorData, *, exact: bool = False) -> str | None:
    """The literal for a constant, or None if it must go in the metadata."""
    type_ = tensor.type
    if tensor.missing is not None or not isinstance(type_, TensorType) or type_.known_shape != ():
        return None
    if type_.dtype == "bool":
        return str(bool(tensor.array))
    if (suffix := _SUFFIXES.get(type_.dtype)) is None:
        return None
    if not suffix.startswith("f"):
        return f"{int(tensor.array)}{suffix}"
    text = f"{float(tensor.array):g}{suffix}"
    if not exact:
        return text
    texts = (text, f"{tensor.array[()]!s}{suffix}")
    return next((t for t in texts if read_scalar(t).tobytes() == tensor.array.tobytes()), None)


def float_text(value: float, *, exact: bool = False) -> str:
    """A floating-point attribute: six digits, or with `exact` as many as it takes."""
    text = f"{value:g}"
    if not exact or math.isnan(value) or float(text) == value:
        return f"{text}f"
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return f"{single!s}f32" if float(single) == value else f"{value!r}f"


def read_scalar(text: str) -> Array:
    """The constant that a literal stands for. Raises ValueError for one that is malformed."""
    value, dtype = _read(text)
    if isinstance(value, int) and not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
        raise ValueError(f"{text} does not fit in {dtype}")
    with np.errstate(over="ignore"):
        return np.array(value, dtype)


def read_number(text: str) -> int | float:
    """The attribute that a literal stands for. Raises ValueError for one that is malformed."""
    return float(read_scalar(text)) if text.endswith("f32") else _read(text)[0]


def _read(text: str) -> tuple[int | float, str]:
    parts = _PARTS.fullmatch(text)
    if parts is None or parts[2] not in _DTYPES or len(text) > 400:
        raise ValueError(f"{text[:40]} is not a number that Relay has")
    digits, suffix = parts.groups()
    is_whole = digits.lstrip("-").isdigit()
    if suffix.startswith("f") or not (suffix or is_whole):
        return float(digits), _DTYPES[suffix or "f"]
    if not is_whole:
        raise ValueError(f"{text} is not a whole number")
    return int(digits), _DTYPES[suffix]
