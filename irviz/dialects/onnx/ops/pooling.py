"""Pools."""

from functools import partial
from math import prod
from typing import Any

from irviz.analysis import flops
from irviz.dialects.onnx.ops.building import like
from irviz.dialects.onnx.ops.declaration import decomposition, find_kernel, function_body, kernel
from irviz.dialects.onnx.ops.windows import Windows, same_sizes
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import Ints
from irviz.ir import Array, Expr, Fact, Family, Operand, Shape, TensorType, Trait, Type, get_op

_pooling = partial(decomposition, family=Family.REDUCTION)
_TOO_MANY_AXES = "more than 3 spatial axes"
_DISPUTED_AVERAGE = "dilations, ceil_mode and count_include_pad all at once"
_SPATIALLY: dict[str, Any] = {"axis": (0, 1), "exclude": True, "keepdims": True}


def _flops(*, result: Type, kernel_shape: Ints) -> int:
    return flops.size(result) * prod(kernel_shape)


def _windows(shape: Shape, auto_pad: str, ceil_mode: int, *layout: Any) -> tuple[Windows, Windows]:
    """The windows with the node's own padding, and with what `ceil_mode` adds to it."""
    own = Windows.of(*layout).padded(auto_pad, shape[2:])
    return own, own.rounded_up() if ceil_mode and not auto_pad.startswith("SAME") else own


def _pool(kind: str, x: Expr, windows: Windows, **attrs: Any) -> Expr:
    if len(windows.kernel) > 3:
        raise NotImplementedError(_TOO_MANY_AXES)
    return get_op(f"nn.{kind}_pool{len(windows.kernel)}d")(
        x,
        pool_size=windows.kernel,
        strides=windows.strides,
        dilation=windows.dilations,
        **({"padding": windows.pads} | attrs),
    )


def _max_pool_with_indices(
    x: Array,
    *,
    auto_pad: str,
    ceil_mode: int = 0,
    dilations: Ints | None,
    kernel_shape: Ints,
    pads: Ints | None,
    storage_order: int,
    strides: Ints | None,
) -> Any:
    _, windows = _windows(x.shape, auto_pad, ceil_mode, kernel_shape, strides, dilations, pads)
    padding = list(zip(windows.before, windows.after, strict=True))
    return find_kernel("pooling:max_pool_with_indices")(
        x, windows.kernel, windows.strides, windows.dilations, padding, bool(storage_order)
    )


def _indexed_types(
    x: Fact,
    *,
    auto_pad: str,
    ceil_mode: int = 0,
    dilations: Ints | None,
    kernel_shape: Ints,
    pads: Ints | None,
    strides: Ints | None,
    outputs: int,
) -> tuple[TensorType, TensorType] | None:
    """For the kernel. onnx's own inference can count a window that starts in the padding."""
    if outputs == 1:
        return None
    shape = x.tensor.shape
    if auto_pad.startswith("SAME"):
        counts = same_sizes(shape[2:], strides)
    else:
        _, windows = _windows(shape, auto_pad, ceil_mode, kernel_shape, strides, dilations, pads)
        counts = windows.counts(shape[2:])
    values = x.tensor.with_shape((*shape[:2], *counts))
    return values, values.with_dtype("int64")


@_pooling(
    "MaxPool",
    rule=_indexed_types,
    kernel=_max_pool_with_indices,
    ignored=("storage_order",),
    limits=_TOO_MANY_AXES,
    traits=Trait.IGNORES_MINUS_INF,
    flops=_flops,
    widens=False,
)
def max_pool(
    x: Operand,
    *,
    auto_pad: str,
    ceil_mode: int = 0,
    dilations: Ints | None,
    kernel_shape: Ints,
    pads: Ints | None,
    strides: Ints | None,
    outputs: int,
) -> Expr | None:
    _, windows = _windows(x.type.shape, auto_pad, ceil_mode, kernel_shape, strides, dilations, pads)
    return _pool("max", x, windows) if outputs == 1 else None


@_pooling("AveragePool", limits=f"{_TOO_MANY_AXES}; {_DISPUTED_AVERAGE}", flops=_flops)
def average_pool(
    x: Operand,
    *,
    auto_pad: str,
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints | None,
    kernel_shape: Ints,
    pads: Ints | None,
    strides: Ints | None,
) -> Expr:
    own, whole = _windows(x.type.shape, auto_pad, ceil_mode, kernel_shape, strides, dilations, pads)
    if own == whole or not count_include_pad:
        return _pool("avg", x, whole, count_include_pad=bool(count_include_pad))
    if max(own.dilations) > 1:
        # onnx's tests count what `ceil_mode` adds here, and ONNX Runtime does not.
        raise NotImplementedError(_DISPUTED_AVERAGE)
    # The node's own padding counts, and what `ceil_mode` adds does not.
    borders = [(0, 0), (0, 0), *zip(own.before, own.after, strict=True)]
    added = [a - b for a, b in zip(whole.pads, own.pads, strict=True)]
    return _pool("avg", ops.pad(x, like(x, 0), pad_width=borders), whole, padding=added)


@_pooling("LpPool", limits=_TOO_MANY_AXES, flops=_flops, since=2)
def lp_pool(
    x: Operand,
    *,
    auto_pad: str,
    ceil_mode: int = 0,
    dilations: Ints | None,
    kernel_shape: Ints,
    p: float,
    pads: Ints | None,
    strides: Ints | None,
) -> Expr:
    _, windows = _windows(x.type.shape, auto_pad, ceil_mode, kernel_shape, strides, dilations, pads)
    means = _pool("avg", ops.power(ops.abs(x), like(x, p)), windows, count_include_pad=True)
    return ops.power(means * like(x, prod(kernel_shape)), like(x, 1 / p))


@_pooling("GlobalAveragePool")
def global_average_pool(x: Operand) -> Expr:
    return ops.global_avg_pool2d(x) if x.type.rank == 4 else ops.mean(x, **_SPATIALLY)


@_pooling("GlobalMaxPool", traits=Trait.IGNORES_MINUS_INF, widens=False)
def global_max_pool(x: Operand) -> Expr:
    return ops.global_max_pool2d(x) if x.type.rank == 4 else ops.max(x, **_SPATIALLY)


@_pooling("GlobalLpPool")
def global_lp_pool(x: Operand, *, p: float) -> Expr:
    total = ops.sum(ops.power(ops.abs(x), like(x, p)), **_SPATIALLY)
    return ops.power(total, like(x, 1 / p))


def _unpooled_type(x: Fact, indices: Fact, shape: Fact | None) -> TensorType | None:
    return x.tensor.with_shape(shape.dims) if shape and shape.dims else None


kernel(
    "MaxUnpool",
    "pooling:max_unpool",
    rule=_unpooled_type,
    static=(2,),
    eager=True,
    family=Family.INDEXING,
)
function_body("MaxRoiPool", family=Family.REDUCTION, traits=Trait.IGNORES_MINUS_INF)
