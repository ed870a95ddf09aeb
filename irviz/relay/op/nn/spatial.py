"""Builders for padding, upsampling and moving between depth and space."""

from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, Op
from irviz.relay.op.arguments import ints, is_dynamic, operand, plain


def pad(data: Expr, pad_width: Any, pad_value: Any = 0, pad_mode: str = "constant") -> Call:
    """`data` with a border of (before, after) elements on each axis. A negative width crops.

    `pad_mode` is "constant", "edge" or "reflect".
    """
    if is_dynamic(pad_width):
        return ops.dyn_pad(data, pad_width, operand(pad_value), pad_width=(), pad_mode=pad_mode)
    pairs = tuple(map(ints, plain(pad_width)))
    return ops.pad(data, operand(pad_value), pad_width=pairs, pad_mode=pad_mode)


def mirror_pad(data: Expr, pad_width: Any, mode: str = "SYMMETRIC") -> Call:
    """`data` with a mirrored border. "SYMMETRIC" repeats the edge, and "REFLECT" does not."""
    return ops.mirror_pad(data, mode=mode, pad_width=tuple(map(ints, pad_width)))


def _upsampling(static: Op, dynamic: Op, data: Expr, scales: dict[str, Any], **attrs: Any) -> Call:
    scales = {name: plain(scale) for name, scale in scales.items()}
    if not is_dynamic(*scales.values()):
        return static(data, **scales, **attrs)
    operands = [operand(scale, "float64") for scale in scales.values()]
    return dynamic(data, *operands, **dict.fromkeys(scales, 0.0), **attrs)


def upsampling(
    data: Expr,
    scale_h: Any = 1,
    scale_w: Any = 1,
    layout: str = "NCHW",
    method: str = "nearest_neighbor",
    align_corners: bool = False,
) -> Call:
    """`data` with its height and width scaled, by "nearest_neighbor", "bilinear" or "bicubic"."""
    scales = {"scale_h": scale_h, "scale_w": scale_w}
    attrs = {"layout": layout, "method": method, "align_corners": align_corners}
    return _upsampling(ops.upsampling, ops.dyn_upsampling, data, scales, **attrs)


def upsampling3d(
    data: Expr,
    scale_d: Any = 1,
    scale_h: Any = 1,
    scale_w: Any = 1,
    layout: str = "NCDHW",
    method: str = "nearest_neighbor",
    coordinate_transformation_mode: str = "half_pixel",
) -> Call:
    """`data` with its depth, height and width scaled, by "nearest_neighbor" or "trilinear"."""
    return _upsampling(
        ops.upsampling3d,
        ops.dyn_upsampling3d,
        data,
        {"scale_d": scale_d, "scale_h": scale_h, "scale_w": scale_w},
        layout=layout,
        method=method,
        coordinate_transformation_mode=coordinate_transformation_mode,
    )


def depth_to_space(data: Expr, block_size: int, layout: str = "NCHW", mode: str = "DCR") -> Call:
    """Spread the channels over square blocks of pixels."""
    return ops.depth_to_space(data, block_size=block_size, layout=layout, mode=mode)


def space_to_depth(data: Expr, block_size: int, layout: str = "NCHW") -> Call:
    """Gather square blocks of pixels into the channels."""
    return ops.space_to_depth(data, block_size=block_size, layout=layout, mode="")
