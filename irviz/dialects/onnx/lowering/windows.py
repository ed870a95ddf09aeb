"""Rules for convolution, pooling and resizing. ONNX has them with the channels first only."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np

from irviz.dialects.onnx.lowering.builder import RULES, Builder, lowers, relay
from irviz.dialects.onnx.ops.building import TO_THE_END
from irviz.ir import Expr, Operand, Shape, Tuple
from irviz.ir.dtypes import is_integer
from irviz.ir.errors import UnsupportedError
from irviz_kernels.geometry import Ints, dilated, pad_pairs, spatial_letters

_METHODS = {"nearest_neighbor": "nearest", "bilinear": "linear", "trilinear": "linear"}
_MAX_PARTS = 4096


def _plain(x: Operand) -> str:
    return "NC" + spatial_letters(x.type.rank - 2)


def _pads(padding: Ints, count: int) -> list[int]:
    return [side for sides in zip(*pad_pairs(padding, count), strict=True) for side in sides]


def _sizes(shape: Shape, layout: str, letters: str) -> Shape:
    if not layout.isalpha() or not layout.isupper():
        raise UnsupportedError(f"ONNX has nothing like the layout {layout}")
    return tuple(shape[layout.index(letter)] for letter in letters)


@lowers("nn.conv1d", "nn.conv2d", "nn.conv3d", "nn.conv1d_transpose", "nn.conv2d_transpose")
def conv(g: Builder, x: Operand, weight: Operand, **attrs: Any) -> Expr:
    plain, is_transposed = _plain(x), "output_padding" in attrs
    layout, kernel_layout = attrs["data_layout"], attrs["kernel_layout"]
    order = ("IO" if is_transposed else "OI") + plain[2:]
    data = g.relayout(g.cast(x, g.result.dtype), layout, plain)
    kernel = g.relayout(g.cast(weight, g.result.dtype), kernel_layout, order)
    _, per_group, *window = _sizes(weight.type.shape, kernel_layout, order)
    (channels,) = _sizes(x.type.shape, layout, "C")
    if not is_transposed and channels == attrs["groups"] > 1 and per_group != 1:
        # A depthwise weight may come as (channels, multiplier, ...).
        kernel = g.reshape(kernel, [-1, 1, *map(int, window)])
    out_layout = attrs["out_layout"] or layout
    if is_integer(g.result.dtype) and not is_transposed:
        return g.relayout(_integer_conv(g, data, kernel, attrs), plain, out_layout)
    extra = attrs.get("output_padding")
    result = g(
        "ConvTranspose" if is_transposed else "Conv",
        data,
        kernel,
        strides=attrs["strides"],
        pads=_pads(attrs["padding"], len(window)),
        dilations=attrs["dilation"],
        group=attrs["groups"],
        output_padding=extra and [before for before, _ in pad_pairs(extra, len(window))],
    )
    return g.relayout(result, plain, out_layout)


def _integer_conv(g: Builder, x: Expr, weight: Expr, attrs: dict[str, Any]) -> Expr:
    """A product of the weights and the windows: Conv takes only floats, ConvInteger only bytes."""
    if not g.type(weight).is_static or math.prod(g.type(weight).concrete_shape[2:]) > _MAX_PARTS:
        raise UnsupportedError(f"on integers its window must be known, and at most {_MAX_PARTS:,}")
    filters, per_group, *window = g.type(weight).concrete_shape
    widths = [(0, 0), (0, 0), *pad_pairs(attrs["padding"], len(window))]
    padded, axes = relay("nn.pad", x, g.like(x, 0), pad_width=widths), range(2, len(widths))
    offsets = [range(0, n * gap, gap) for n, gap in zip(window, attrs["dilation"], strict=True)]

    def tap(starts: Ints) -> Expr:
        ends = [start - all_[-1] or TO_THE_END for start, all_ in zip(starts, offsets, strict=True)]
        return g("Slice", padded, starts=starts, ends=ends, axes=axes, steps=attrs["strides"])

    taps = list(map(tap, itertools.product(*offsets)))
    groups, depth = attrs["groups"], per_group * len(taps)
    columns = g("Reshape", relay("stack", Tuple(taps), axis=2), shape=[0, groups, depth, -1])
    product = g("MatMul", g.reshape(weight, [groups, filters // groups, depth]), columns)
    return g.reshape(product, g.vector(g.shape(x, 0, 1), [filters], g.shape(taps[0], 2)))


def _pool(op_type: str, g: Builder, x: Operand, **attrs: Any) -> Expr:
    plain, count, layout = _plain(x), x.type.rank - 2, attrs["layout"]
    out_layout = attrs["out_layout"] or layout
    pads = _pads(attrs["padding"], count)
    if attrs["ceil_mode"]:
        _refuse_window_in_padding(_sizes(x.type.shape, layout, plain[2:]), pads, attrs)
    result = g(
        op_type,
        g.relayout(x, layout, plain),
        kernel_shape=attrs["pool_size"],
        strides=attrs["strides"],
        pads=pads,
        dilations=None if set(attrs["dilation"]) == {1} else attrs["dilation"],
        ceil_mode=attrs["ceil_mode"] or None,
        count_include_pad=attrs.get("count_include_pad") or None,
    )
    return g.relayout(result, plain, out_layout)


def _refuse_window_in_padding(sizes: Shape, pads: Ints, attrs: dict[str, Any]) -> None:
    """Rounding up can make a last window that holds no data. Relay keeps it and ONNX drops it."""
    for axis, size in enumerate(sizes):
        stride, after = attrs["strides"][axis], pads[len(sizes) + axis]
        reach = dilated(attrs["pool_size"][axis], attrs["dilation"][axis])
        overhang = stride - 1
        if isinstance(size, int):
            overhang = -(size + pads[axis] + after - reach) % stride
        if overhang + after >= reach:
            raise UnsupportedError("with ceil_mode its last window can lie wholly in the padding")


def _adaptive_pool(kind: str, g: Builder, x: Operand, **attrs: Any) -> Expr:
    plain, layout = _plain(x), attrs["layout"]
    out_layout = attrs["out_layout"] or layout
    result = g.relayout(x, layout, plain)
    cells = _sizes(g.result.shape, out_layout, plain[2:])
    if set(cells) == {1}:
        return g.relayout(g(f"Global{kind}Pool", result), plain, out_layout)
    sizes = _sizes(x.type.shape, layout, plain[2:])
    for axis, (size, count) in enumerate(zip(sizes, cells, strict=True), 2):
        if size != count:
            result = _pooled_axis(kind, g, result, axis, int(size), int(count), len(cells))
    return g.relayout(result, plain, out_layout)


def _pooled_axis(
    kind: str, g: Builder, x: Expr, axis: int, size: int, cells: int, spatial_count: int
) -> Expr:
    if size % cells == 0:
        window = [size // cells if index == axis - 2 else 1 for index in range(spatial_count)]
        return g(f"{kind}Pool", x, kernel_shape=window, strides=window)
    if cells > _MAX_PARTS:
        raise UnsupportedError(
            f"it has {cells:,} uneven cells on one axis, and the limit is {_MAX_PARTS:,}"
        )
    spans = [(cell * size // cells, -(-(cell + 1) * size // cells)) for cell in range(cells)]
    parts = [g("Slice", x, starts=[start], ends=[end], axes=[axis]) for start, end in spans]
    reduce = "ReduceMax" if kind == "Max" else "ReduceMean"
    return g("Concat", *(g(reduce, part, axes=[axis]) for part in parts), axis=axis)


for _name, _kind in (("max", "Max"), ("avg", "Average")):
    RULES[f"nn.global_{_name}_pool2d"] = partial(_adaptive_pool, _kind)
    for _count in (1, 2, 3):
        RULES[f"nn.{_name}_pool{_count}d"] = partial(_pool, f"{_kind}Pool")
        RULES[f"nn.adaptive_{_name}_pool{_count}d"] = partial(_adaptive_pool, _kind)


@lowers("image.resize1d", "image.resize2d", "image.resize3d")
def resize(g: Builder, x: Operand, *, size: Ints, roi: Any, **attrs: Any) -> Expr:
    region = g.constant(roi or [0] * 2 * len(size), "float32")
    return _resized(g, x, g.vector(size), region, **attrs)


@lowers("dyn.image.resize2d")
def dyn_resize(
    g: Builder, x: Operand, sizes: Operand, region: Operand, *, size: Any, roi: Any, **attrs: Any
) -> Expr:
    return _resized(g, x, g.indices(sizes), g.cast(region, "float32"), **attrs)


@lowers("nn.upsampling", "nn.upsampling3d", "dyn.nn.upsampling", "dyn.nn.upsampling3d")
def upsampling(g: Builder, x: Operand, *scales: Operand, layout: str, **attrs: Any) -> Expr:
    letters = _plain(x)[2:]
    mode = "align_corners" if attrs.get("align_corners") else "asymmetric"
    sizes = _sizes(g.result.shape, layout, letters)
    if all(isinstance(size, int) for size in sizes):
        new = g.vector(list(map(int, sizes)))
    else:
        factors = [g.reshape(g.cast(scale, "float64"), [1]) for scale in scales] or [
            g.constant([attrs[f"scale_{letter.lower()}"]], "float64") for letter in letters
        ]
        old = g.vector(*(g.shape(x, axis, axis + 1) for axis in map(layout.index, letters)))
        exact = g("Mul", g.cast(old, "float64"), g("Concat", *factors, axis=0))
        new = g.cast(g("Add", exact, g.constant(0.5, "float64")), "int64")
    mode = attrs.get("coordinate_transformation_mode", mode)
    method = attrs["method"].replace("bicubic", "cubic")
    return _resized(g, x, new, None, layout, method, mode)


def _resized(
    g: Builder,
    x: Operand,
    sizes: Expr,
    region: Expr | None,
    layout: str,
    method: str,
    coordinate_transformation_mode: str,
    rounding_method: str = "",
    cubic_alpha: float = -0.5,
    cubic_exclude: int = 0,
    extrapolation_value: float = 0.0,
    out_dtype: str = "",
) -> Expr:
    plain, mode, method = _plain(x), coordinate_transformation_mode, _METHODS.get(method, method)
    if mode == "tf_half_pixel_for_nn" and g.opset >= 13:
        raise UnsupportedError(f"opset {g.opset} has no mode {mode}")
    rounding = rounding_method or ("round" if mode == "align_corners" else "floor")
    data = g.relayout(x, layout, plain)
    is_blended = method != "nearest" and x.type.dtype != "float64"
    leading = [g.shape(x, axis, axis + 1) for axis in map(layout.index, "NC")]
    # Before opset 13 the region and the scales must be given, if only as empty tensors.
    nothing = np.zeros(0, np.float32) if g.opset < 13 else None
    is_cropped = mode == "tf_crop_and_resize" and region is not None
    result = g(
        "Resize",
        g.cast(data, "float32") if is_blended else data,
        roi=_whole_region(g, region) if is_cropped else nothing,
        scales=nothing,
        sizes=g.vector(*leading, sizes),
        mode=method,
        coordinate_transformation_mode=mode,
        nearest_mode="round_prefer_ceil" if rounding == "round" else rounding,
        cubic_coeff_a=cubic_alpha if method == "cubic" else None,
        exclude_outside=(method == "cubic" and cubic_exclude) or None,
        extrapolation_value=extrapolation_value or None,
    )
    return g.relayout(g.cast(result, g.result.dtype), plain, layout)


def _whole_region(g: Builder, region: Any) -> Expr:
    """The starts and ends of the spatial axes, with those of the batch and the channels."""
    whole = g.constant([[0, 0], [1, 1]], "float32")
    return g.reshape(g("Concat", whole, g.reshape(region, [2, -1]), axis=1), [-1])
