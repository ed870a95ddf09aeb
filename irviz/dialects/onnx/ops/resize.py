"""Resize, and Upsample which it replaced."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from irviz.dialects.onnx.ops.building import distinct_axes
from irviz.dialects.onnx.ops.declaration import decomposition, find_kernel
from irviz.dialects.relay import ops
from irviz.ir import ANY, Array, Dim, Expr, Fact, Family, Operand, TensorType, dims
from irviz.ir.errors import TypeRuleError
from irviz.runtime.value import fact_of_value

# Where the input and the output line up in the same way for Relay.
_RELAY_TRANSFORMS = ("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners")
_SIZING_ATTRIBUTES = ("axes", "keep_aspect_ratio_policy", "scales")
_MAX_DENOMINATOR = 1024


def _scaled(size: Dim, scale: float) -> Dim:
    if not 0 < scale < math.inf:
        raise TypeRuleError(f"a scale must be positive, got {scale}")
    if isinstance(size, int):
        # In float32, as ONNX Runtime: 10 times 0.7 is then 7, not 6.
        return int(np.float32(size) * np.float32(scale))
    ratio = Fraction(scale).limit_denominator(_MAX_DENOMINATOR)
    is_meant = np.float32(ratio) == np.float32(scale) and ratio <= scale
    return size * ratio.numerator // ratio.denominator if is_meant else ANY


def _target(
    shape: Sequence[Dim],
    scales: Fact | None,
    sizes: Fact | None,
    axes: Sequence[int] | None,
    policy: str | None,
) -> dict[int, tuple[Dim, float | None]]:
    """The new size of each resized axis, and its scale where that is not just their ratio."""
    axes = distinct_axes(axes or range(len(shape)), len(shape))
    given = [fact for fact in (scales, sizes) if fact is not None and fact.tensor.size != 0]
    if len(given) != 1 and all(fact.tensor.is_static for fact in given):
        raise TypeRuleError("exactly one of scales and sizes must be given")
    if len(given) != 1 or given[0].elements is None:
        return dict.fromkeys(axes, (ANY, None))
    numbers = given[0].elements.reshape(-1).tolist()
    if len(numbers) != len(axes):
        raise TypeRuleError(f"{len(axes)} axes are resized, but {len(numbers)} numbers are given")
    pairs = list(zip(axes, numbers, strict=True))
    if given[0] is scales:
        return {axis: (_scaled(shape[axis], scale), scale) for axis, scale in pairs}
    for axis, size in pairs:
        if dims.is_at_most(size, -1) or (shape[axis] == 0 and dims.is_at_most(1, size)):
            raise TypeRuleError(f"axis {axis} cannot be resized from {shape[axis]} to {size}")
    if policy in (None, "stretch"):
        return {axis: (size, None) for axis, size in pairs}
    if not all(isinstance(n, int) for axis, size in pairs for n in (size, shape[axis])):
        return dict.fromkeys(axes, (ANY, None))
    pick = min if policy == "not_larger" else max
    scale = pick(size / max(int(shape[axis]), 1) for axis, size in pairs)
    return {axis: (math.floor(scale * int(shape[axis]) + 0.5), scale) for axis in axes}


def _roles(rest: Sequence[Any], attrs: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The inputs after the first as roi, scales and sizes. The oldest versions have only scales."""
    first, second, third = [*rest, None, None, None][:3]
    has_roi = "coordinate_transformation_mode" in attrs
    return (first, second, third) if has_roi else (None, first, None)


def _target_of(x: TensorType, rest: Sequence[Fact | None], attrs: dict[str, Any]) -> Any:
    _, scales, sizes = _roles(rest, attrs)
    if listed := attrs.get("scales"):
        scales = fact_of_value(np.array(listed, "float32"))
    policy = attrs.get("keep_aspect_ratio_policy")
    return _target(x.shape, scales, sizes, attrs.get("axes"), policy)


def _resized_type(x: Fact, *rest: Fact | None, **attrs: Any) -> TensorType:
    target = _target_of(x.tensor, rest, attrs)
    sizes = (target[axis][0] if axis in target else n for axis, n in enumerate(x.tensor.shape))
    return x.tensor.with_shape(sizes)


def _resize_kernel(x: Array, *rest: Array | None, **attrs: Any) -> Any:
    facts = [None if item is None else fact_of_value(item) for item in rest]
    target = _target_of(TensorType(x.shape, x.dtype), facts, attrs)
    options = {name: value for name, value in attrs.items() if name not in _SIZING_ATTRIBUTES}
    return find_kernel("resize:resize")(x, target, _roles(rest, attrs)[0], **options)


def _resize(x: Operand, *rest: Operand | None, **attrs: Any) -> Expr | None:
    """Relay's op, for the usual case of an image enlarged a whole number of times."""
    if x.type.rank != 4 or x.type.dtype != "float32":
        return None
    target = _target_of(x.type, [item.fact if item else None for item in rest], attrs)
    new = [target.get(axis, (size, None)) for axis, size in enumerate(x.type.shape)]
    for axis, (old, (size, scale)) in enumerate(zip(x.type.shape, new, strict=True)):
        is_whole = isinstance(old, int) and isinstance(size, int) and old and size % old == 0
        is_kept = size == old and (scale == 1 or size != ANY)
        if not (is_kept if axis < 2 else is_whole and size) or (scale or 1) % 1:
            return None
    transform = attrs.get("coordinate_transformation_mode", "asymmetric")
    is_floor = attrs.get("nearest_mode", "floor") == "floor" and transform == "asymmetric"
    is_linear = attrs["mode"] == "linear" and transform in _RELAY_TRANSFORMS
    if not (is_linear or (attrs["mode"] == "nearest" and is_floor)):
        return None
    return ops.resize2d(
        x,
        size=[size for size, _ in new[2:]],
        roi=(0.0, 0.0, 0.0, 0.0),
        method="linear" if is_linear else "nearest_neighbor",
        coordinate_transformation_mode=transform,
        rounding_method="floor",
    )


for _op_type in ("Resize", "Upsample"):
    decomposition(
        _op_type,
        rule=_resized_type,
        kernel=_resize_kernel,
        static=(1, 2, 3),
        since=7,
        widens=True,
        family=Family.LAYOUT,
        limits="a mode other than nearest on integers",
    )(_resize)
