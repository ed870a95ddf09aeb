"""Builders for pooling."""

from collections.abc import Callable
from typing import Any

from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.layouts import plain_layout
from irviz.ir import Call, Expr, Op
from irviz.relay.op.arguments import full_padding, ints, named_after


def _window(count: int, pool_size: Any, strides: Any, dilation: Any, padding: Any) -> Any:
    return {
        "pool_size": ints(pool_size, count),
        "strides": ints(strides, count),
        "dilation": ints(dilation, count),
        "padding": full_padding(padding, count),
    }


def _max_pool(op: Op, count: int) -> Callable[..., Call]:
    @named_after(op)
    def build(
        data: Expr,
        pool_size: Any = (1,) * count,
        strides: Any = (1,) * count,
        dilation: Any = (1,) * count,
        padding: Any = (0,) * count,
        layout: str = plain_layout(count),
        out_layout: str = "",
        ceil_mode: bool = False,
    ) -> Call:
        window = _window(count, pool_size, strides, dilation, padding)
        return op(data, **window, layout=layout, out_layout=out_layout, ceil_mode=ceil_mode)

    return build


def _avg_pool(op: Op, count: int) -> Callable[..., Call]:
    @named_after(op)
    def build(
        data: Expr,
        pool_size: Any = (1,) * count,
        strides: Any = (1,) * count,
        dilation: Any = (1,) * count,
        padding: Any = (0,) * count,
        layout: str = plain_layout(count),
        out_layout: str = "",
        ceil_mode: bool = False,
        count_include_pad: bool = False,
    ) -> Call:
        window = _window(count, pool_size, strides, dilation, padding)
        flags = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
        return op(data, **window, layout=layout, out_layout=out_layout, **flags)

    return build


def _adaptive(op: Op, count: int) -> Callable[..., Call]:
    @named_after(op)
    def build(
        data: Expr, output_size: Any = None, layout: str = plain_layout(count), out_layout: str = ""
    ) -> Call:
        return op(data, output_size=ints(output_size), layout=layout, out_layout=out_layout)

    return build


def _global(op: Op) -> Callable[..., Call]:
    @named_after(op)
    def build(data: Expr, layout: str = "NCHW", out_layout: str = "") -> Call:
        return op(data, layout=layout, out_layout=out_layout)

    return build


max_pool1d = _max_pool(ops.max_pool1d, 1)
max_pool2d = _max_pool(ops.max_pool2d, 2)
max_pool3d = _max_pool(ops.max_pool3d, 3)
adaptive_max_pool1d = _adaptive(ops.adaptive_max_pool1d, 1)
adaptive_max_pool2d = _adaptive(ops.adaptive_max_pool2d, 2)
adaptive_max_pool3d = _adaptive(ops.adaptive_max_pool3d, 3)
global_max_pool2d = _global(ops.global_max_pool2d)
avg_pool1d = _avg_pool(ops.avg_pool1d, 1)
avg_pool2d = _avg_pool(ops.avg_pool2d, 2)
avg_pool3d = _avg_pool(ops.avg_pool3d, 3)
adaptive_avg_pool1d = _adaptive(ops.adaptive_avg_pool1d, 1)
adaptive_avg_pool2d = _adaptive(ops.adaptive_avg_pool2d, 2)
adaptive_avg_pool3d = _adaptive(ops.adaptive_avg_pool3d, 3)
global_avg_pool2d = _global(ops.global_avg_pool2d)
