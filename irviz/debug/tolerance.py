"""The tolerance that a user gives, which rules in place of the measured noise."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from irviz.debug.measures import (
    blocks,
    counted,
    gaps,
    is_text,
    mask_level,
    same_shapes,
    tensors_in,
    widened,
)
from irviz.ir import Array
from irviz.ir.dtypes import dtype_name, is_float, numpy_dtype
from irviz.ir.errors import IRVizError
from irviz.runtime.value import Value

Bound = float | Mapping[str, float] | None


@dataclass(frozen=True)
class Tolerance:
    """An element agrees if `|b - a| <= atol + rtol * (|a| + mean |a|)`.

    Each is a number for all floats, or a mapping by dtype, which may name integers too.
    """

    rtol: Bound = None
    atol: Bound = None

    def __post_init__(self) -> None:
        _check("rtol", self.rtol)
        _check("atol", self.atol)

    @property
    def is_given(self) -> bool:
        """Whether the user gave any."""
        return self.rtol is not None or self.atol is not None

    def ruling(self, reference: Value, other: Value, through: Iterable[str] = ()) -> bool | None:
        """Whether the two agree, or None if that is left to the measured noise.

        An `atol` alone only forgives. `through` are the floats that a wider value has been in.
        """
        if not self.is_given or not same_shapes(reference, other):
            return None
        pairs = zip(tensors_in(reference), tensors_in(other), strict=True)
        rulings = {self._ruling(a, b, through) for a, b in pairs}
        return False if False in rulings else None if None in rulings else True

    def bounds(self, a: Array, b: Array, through: Iterable[str] = ()) -> tuple[float | None, float]:
        """The `rtol`, if one is given for these, and the whole absolute part of the bound."""
        dtypes = [dtype_name(a.dtype), dtype_name(b.dtype)]
        dtypes += through if all(map(is_float, dtypes)) else ()
        rtol, atol = _loosest(self.rtol, dtypes), _loosest(self.atol, dtypes) or 0.0
        return rtol, atol + (rtol * mean_magnitude(a) if rtol else 0.0)

    def _ruling(self, a: Array, b: Array, through: Iterable[str]) -> bool | None:
        if is_text(a) or is_text(b):
            return None
        rtol, atol = self.bounds(a, b, through)
        is_within = all(
            (gaps(x, y) <= atol + (rtol or 0.0) * np.nan_to_num(np.abs(widened(x)), posinf=0)).all()
            for x, y in blocks(a, b)
        )
        return is_within if is_within or rtol is not None else None


def mean_magnitude(tensor: Array) -> float:
    """That of the finite elements, masks aside."""
    level, total, count = mask_level(tensor), 0.0, 0
    for (block,) in blocks(tensor):
        kept = (wide := widened(block))[counted(wide, level)]
        total, count = total + float(np.abs(kept).sum()), count + kept.size
    return total / max(count, 1)


def _loosest(setting: Bound, dtypes: list[str]) -> float | None:
    if isinstance(setting, Mapping):
        return max((setting[dtype] for dtype in dtypes if dtype in setting), default=None)
    return setting if any(is_float(d) or d.startswith("complex") for d in dtypes) else None


def _check(name: str, setting: Bound) -> None:
    """A misspelt dtype would otherwise be ignored."""
    for dtype in setting if isinstance(setting, Mapping) else ():
        if not _is_dtype_name(dtype):
            raise IRVizError(f"{name} takes dtypes by name, such as 'float16', not {dtype!r}")
    given = [] if setting is None else [setting]
    for number in setting.values() if isinstance(setting, Mapping) else given:
        if not (isinstance(number, Real) and float(number) >= 0):
            raise IRVizError(f"{name} must be a number, 0 or more, not {number!r}")


def _is_dtype_name(name: object) -> bool:
    try:
        return isinstance(name, str) and dtype_name(numpy_dtype(name)) == name
    except (IRVizError, TypeError):
        return False
