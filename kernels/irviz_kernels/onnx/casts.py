"""Casts to and from strings and the types of 8 bits or fewer, on the host."""

from typing import Any

import ml_dtypes
import numpy as np

from irviz_kernels.onnx.arrays import HostArray

_E8M0_BIAS, _E8M0_NAN = 127, 255


def cast(x: HostArray, dtype: np.dtype[Any], saturate: int, round_mode: str) -> HostArray:
    """`x` in `dtype`. With `saturate`, a float8 stops at its largest finite value."""
    if x.dtype == dtype:
        return x
    if dtype.kind == "O":
        return np.array([_as_text(item) for item in _widened(x).flat], object).reshape(x.shape)
    values = _parsed(x, dtype) if x.dtype.kind in "OSUT" else _widened(x)
    with np.errstate(all="ignore"):
        if dtype.name == "float8_e8m0fnu":
            return _power_of_two(values.astype(np.float64), saturate, round_mode).view(dtype)
        if dtype.name.startswith("float8") and saturate:
            largest = float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
            values = np.clip(values.astype(np.float64), -largest, largest)
        return np.asarray(values).astype(dtype)


def _widened(x: HostArray) -> HostArray:
    """The same numbers in a dtype of NumPy's own."""
    if x.dtype.type.__module__ == "numpy":
        return x
    return x.astype(np.int8 if "int" in x.dtype.name else np.float32)


def _as_text(number: Any) -> str:
    if not isinstance(number, np.floating):
        return str(int(number))
    if np.isfinite(number):
        return np.format_float_positional(number, trim="-")
    return "NaN" if np.isnan(number) else "INF" if number > 0 else "-INF"


def _parsed(x: HostArray, dtype: np.dtype[Any]) -> HostArray:
    def whole(text: str) -> int:
        # By way of float, a 64-bit integer would lose digits.
        number = int(text) if text.strip().lstrip("+-").isdigit() else float(text)
        if not np.iinfo(dtype).min - 1 < number < np.iinfo(dtype).max + 1:
            raise ValueError(f"{dtype} cannot hold {text!r}")
        return int(number)

    if dtype.kind in "iu":
        return np.array([whole(text) for text in x.flat], dtype).reshape(x.shape)
    return np.array([float(text) for text in x.flat]).reshape(x.shape)


def _power_of_two(x: HostArray, saturate: int, round_mode: str) -> HostArray:
    """The bits of float8_e8m0fnu, which has an exponent and nothing else."""
    fraction, exponent = np.frexp(np.abs(x))
    goes_up = {"up": fraction > 0.5, "nearest": fraction >= 0.75, "down": False}[round_mode]
    bits = np.clip(exponent - 1 + goes_up + _E8M0_BIAS, 0, _E8M0_NAN - 1)
    is_below, is_above = np.abs(x) < 2.0**-_E8M0_BIAS, np.abs(x) > 2.0**_E8M0_BIAS
    ends = (0, _E8M0_NAN - 1) if saturate else (_E8M0_NAN, _E8M0_NAN)
    return np.select([np.isnan(x), is_below, is_above], [_E8M0_NAN, *ends], bits).astype(np.uint8)
