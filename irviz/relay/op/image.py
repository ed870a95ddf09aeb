"""Builders for the ops that resize images."""

from collections.abc import Callable
from typing import Any

from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.layouts import plain_layout
from irviz.ir import Call, Expr, Op
from irviz.ir.errors import UnsupportedError
from irviz.relay.op.arguments import dtype_attr, ints, is_dynamic, named_after, operand, plain

__all__ = ["resize1d", "resize2d", "resize3d"]


def _resize(op: Op, count: int) -> Callable[..., Call]:
    @named_after(op)
    def build(
        data: Expr,
        size: Any,
        roi: Any = None,
        layout: str = plain_layout(count),
        method: str = "linear",
        coordinate_transformation_mode: str = "half_pixel",
        rounding_method: str = "",
        cubic_alpha: float = -0.5,
        cubic_exclude: int = 0,
        extrapolation_value: float = 0.0,
        out_dtype: Any = None,
    ) -> Call:
        attrs = {
            "layout": layout,
            "method": method,
            "coordinate_transformation_mode": coordinate_transformation_mode,
            "rounding_method": rounding_method,
            "cubic_alpha": cubic_alpha,
            "cubic_exclude": cubic_exclude,
            "extrapolation_value": extrapolation_value,
            "out_dtype": dtype_attr(out_dtype),
        }
        roi = [0.0] * 2 * count if roi is None else plain(roi)
        if not is_dynamic(size, roi):
            return op(data, size=ints(size, count), roi=tuple(map(float, roi)), **attrs)
        if count != 2:
            raise UnsupportedError(f"the size and roi of {op} must be numbers: it has no dyn. form")
        operands = operand(size, "int32"), operand(roi, "float32")
        return ops.dyn_resize2d(data, *operands, size=(), roi=(), **attrs)

    return build


resize1d = _resize(ops.resize1d, 1)
resize2d = _resize(ops.resize2d, 2)
resize3d = _resize(ops.resize3d, 3)
