"""Builders for convolutions."""

from collections.abc import Callable
from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, Op
from irviz.relay.op.arguments import dtype_attr, full_padding, ints, named_after
from irviz_kernels.geometry import spatial_letters


def _convolution(op: Op, count: int) -> Callable[..., Call]:
    ones, zeros = ((1,) * count, (0,) * count) if count > 1 else (1, 0)

    @named_after(op)
    def build(
        data: Expr,
        weight: Expr,
        strides: Any = ones,
        padding: Any = zeros,
        dilation: Any = ones,
        groups: int = 1,
        channels: int | None = None,
        kernel_size: Any = None,
        data_layout: str = "NC" + spatial_letters(count),
        kernel_layout: str = "OI" + spatial_letters(count),
        out_layout: str = "",
        out_dtype: Any = "",
    ) -> Call:
        return op(
            data,
            weight,
            strides=ints(strides, count),
            padding=full_padding(padding, count),
            dilation=ints(dilation, count),
            groups=groups,
            channels=channels,
            kernel_size=ints(kernel_size, count),
            data_layout=data_layout,
            kernel_layout=kernel_layout,
            out_layout=out_layout,
            out_dtype=dtype_attr(out_dtype),
        )

    return build


def _transposed(op: Op, count: int) -> Callable[..., Call]:
    @named_after(op)
    def build(
        data: Expr,
        weight: Expr,
        strides: Any = (1,) * count,
        padding: Any = (0,) * count,
        dilation: Any = (1,) * count,
        groups: int = 1,
        channels: int | None = None,
        kernel_size: Any = None,
        data_layout: str = "NC" + spatial_letters(count),
        kernel_layout: str = "IO" + spatial_letters(count),
        out_layout: str = "",
        output_padding: Any = (0,) * count,
        out_dtype: Any = "",
    ) -> Call:
        return op(
            data,
            weight,
            strides=ints(strides, count),
            # TVM spells out both sides for every op but conv1d_transpose.
            padding=full_padding(padding, count) if count > 1 else ints(padding),
            dilation=ints(dilation, count),
            groups=groups,
            channels=channels,
            kernel_size=ints(kernel_size, count),
            data_layout=data_layout,
            kernel_layout=kernel_layout,
            out_layout=out_layout,
            output_padding=ints(output_padding, count),
            out_dtype=dtype_attr(out_dtype),
        )

    return build


conv1d = _convolution(ops.conv1d, 1)
conv2d = _convolution(ops.conv2d, 2)
conv3d = _convolution(ops.conv3d, 3)
conv1d_transpose = _transposed(ops.conv1d_transpose, 1)
conv2d_transpose = _transposed(ops.conv2d_transpose, 2)
