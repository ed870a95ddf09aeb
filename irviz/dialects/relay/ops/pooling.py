"""Pooling with a sliding window, to a given size, or over the whole image."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from irviz.analysis import flops
from irviz.dialects.relay.ops.convolution import require_window
from irviz.dialects.relay.ops.layouts import plain_layout, spatial_shape, with_spatial_shape
from irviz.dialects.relay.ops.rules import Ints, require_at_least, require_length, window_count
from irviz.ir import Family, Fusion, TensorType, Trait, Type, op
from irviz.ir.operator import Param, register_op
from irviz_kernels.geometry import dilated, pad_pairs

_pool = partial(op, fusion=Fusion.OUT_ELEMWISE_FUSABLE, family=Family.REDUCTION)
_WORDS = {"max": "largest element", "avg": "mean"}
_TRAITS = {"max": Trait.IGNORES_MINUS_INF, "avg": Trait.NONE}


def _windowed(
    count: int,
    data: TensorType,
    *,
    pool_size: Ints,
    strides: Ints,
    dilation: Ints,
    padding: Ints,
    layout: str,
    out_layout: str,
    ceil_mode: bool,
    **_: Any,
) -> TensorType:
    require_window(count, strides, dilation, padding)
    require_length("pool_size", pool_size, count)
    require_at_least("pool_size", pool_size, 1)
    reaches = map(dilated, pool_size, dilation)
    sizes, pads = spatial_shape(data, layout, count), pad_pairs(padding, count)
    counts = tuple(
        window_count(size + sum(pad), reach, stride, ceil_mode=ceil_mode)
        for size, pad, reach, stride in zip(sizes, pads, reaches, strides, strict=True)
    )
    return with_spatial_shape(data, layout, counts, out_layout)


def _adapted(
    count: int, data: TensorType, *, output_size: Ints | None, layout: str, out_layout: str
) -> TensorType:
    if not output_size:
        return with_spatial_shape(data, layout, spatial_shape(data, layout, count), out_layout)
    require_length("output_size", output_size, 1, count)
    require_at_least("output_size", output_size, 1)
    return with_spatial_shape(data, layout, output_size * (count // len(output_size)), out_layout)


def _flops(data: Type, *, result: Type, pool_size: Ints, **_: Any) -> int:
    return flops.size(result) * math.prod(pool_size)


def _sliding(count: int) -> None:
    ones, zeros = (1,) * count, (0,) * count
    declare = partial(_pool, rule=partial(_windowed, count), flops=_flops)

    @declare(f"nn.max_pool{count}d", kernel="pooling:max_pool", traits=Trait.IGNORES_MINUS_INF)
    def max_pool(
        data: TensorType,
        *,
        pool_size: Ints,
        strides: Ints = ones,
        dilation: Ints = ones,
        padding: Ints = zeros,
        layout: str = plain_layout(count),
        out_layout: str = "",
        ceil_mode: bool = False,
    ) -> None:
        """The largest element in each window."""

    attrs = (*(max_pool.attrs or ()), Param("count_include_pad", "bool", False))
    own: dict[str, Any] = {"kernel": "pooling:avg_pool", "doc": "The mean of each window."}
    register_op(
        replace(max_pool, name=f"nn.avg_pool{count}d", attrs=attrs, traits=Trait.NONE, **own)
    )


def _adaptive(kind: str, count: int) -> None:
    @_pool(
        f"nn.adaptive_{kind}_pool{count}d",
        rule=partial(_adapted, count),
        kernel=f"pooling:adaptive_{kind}_pool",
        traits=_TRAITS[kind],
        doc=f"The {_WORDS[kind]} of each cell, in a grid of `output_size` cells.",
    )
    def signature(
        data: TensorType,
        *,
        output_size: Ints | None = (),
        layout: str = plain_layout(count),
        out_layout: str = "",
    ) -> None: ...


def _global(kind: str) -> None:
    @_pool(
        f"nn.global_{kind}_pool2d",
        rule=partial(_adapted, 2, output_size=(1,)),
        kernel=f"pooling:adaptive_{kind}_pool",
        traits=_TRAITS[kind],
        doc=f"The {_WORDS[kind]} of each channel of each image.",
    )
    def signature(data: TensorType, *, layout: str = "NCHW", out_layout: str = "") -> None: ...


for _count in (1, 2, 3):
    _sliding(_count)
    for _kind in _WORDS:
        _adaptive(_kind, _count)
for _kind in _WORDS:
    _global(_kind)
