"""Element types. They go by NumPy's and ml_dtypes' names, plus "string"."""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from irviz.ir.errors import UnsupportedError

STRING = "string"


def dtype_name(dtype: Any) -> str:
    """The IR's name for a NumPy dtype or scalar type. A name stays as it is, known or not."""
    return dtype if isinstance(dtype, str) else _name(np.dtype(dtype))


@cache
def _name(dtype: np.dtype[Any]) -> str:
    return STRING if dtype.kind in "OSUT" else dtype.name


@cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    """The NumPy dtype that holds elements of the type `name`."""
    try:
        return np.dtype(object if name == STRING else getattr(ml_dtypes, name, name))
    except TypeError:
        raise UnsupportedError(f"no array can hold elements of type {name!r}") from None


def is_float(name: str) -> bool:
    """Whether `name` is a floating-point type of any width."""
    return name.startswith(("float", "bfloat"))


def is_integer(name: str) -> bool:
    """Whether `name` is a signed or unsigned integer type of any width."""
    return name.startswith(("int", "uint"))
