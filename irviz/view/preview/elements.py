"""The elements of an array of any dtype, as numbers to plot and as exact text."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from irviz.runtime.limits import claim_memory

Array = NDArray[Any]
ElementKind = Literal["bool", "integer", "float", "complex", "text"]

_LONGEST_TEXT = 200


def element_kind(dtype: np.dtype[Any]) -> ElementKind:
    """Classify `dtype`. Those of ml_dtypes have no useful NumPy kind, so they go by name."""
    if dtype.kind in "OSUT":
        return "text"
    if dtype.kind == "b":
        return "bool"
    if dtype.kind == "c":
        return "complex"
    return "integer" if dtype.name.startswith(("int", "uint")) else "float"


def plottable(array: Array) -> Array:
    """Return real numbers that NumPy can reduce: magnitudes if complex, lengths if text."""
    kind = element_kind(array.dtype)
    if kind == "bool":
        return array.view(np.uint8)
    if kind != "complex" and issubclass(array.dtype.type, np.number):
        return array
    claim_memory(array.size * 8)
    if kind == "text":
        return np.fromiter(map(len, array.flat), np.int64, array.size).reshape(array.shape)
    if kind == "complex":
        return np.asarray(np.abs(array))
    return array.astype(np.int16 if kind == "integer" else np.float32)


def exact_text(element: Any) -> str:
    """Return the shortest text that names this element and no other value of its dtype."""
    if isinstance(element, bytes):
        element = element.decode(errors="backslashreplace")
    if isinstance(element, str):
        return element if len(element) <= _LONGEST_TEXT else element[:_LONGEST_TEXT] + "…"
    if isinstance(element, np.bool_):
        return "true" if element else "false"
    return str(element)
