"""Ops that resize an image, to a size or by a factor."""

from functools import partial

from irviz.dialects.relay.ops.layouts import plain_layout, spatial_shape, with_spatial_shape
from irviz.dialects.relay.ops.rules import (
    Ints,
    require_at_least,
    require_choice,
    require_length,
    show,
)
from irviz.ir import ANY, Dim, Family, Fusion, TensorType, op
from irviz.ir.errors import TypeRuleError
from irviz_kernels.geometry import scaled_size

_resampling = partial(op, fusion=Fusion.INJECTIVE, family=Family.LAYOUT, widens=True)
_METHODS = ("nearest_neighbor", "linear", "cubic")
_ROUNDINGS = ("", "round", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
_COORDINATE_MODES = (
    "half_pixel",
    "align_corners",
    "asymmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
)


def _resize(count: int) -> None:
    @_resampling(f"image.resize{count}d", kernel="resampling:resize")
    def rule(
        data: TensorType,
        *,
        size: Ints | None = None,
        roi: tuple[float, ...] | None = None,
        layout: str = plain_layout(count),
        method: str = "linear",
        coordinate_transformation_mode: str = "half_pixel",
        rounding_method: str = "round",
        cubic_alpha: float = -0.5,
        cubic_exclude: int = 0,
        extrapolation_value: float = 0.0,
        out_dtype: str = "",
    ) -> TensorType:
        """`data` resampled to the spatial dimensions `size`."""
        require_length("size", size, count)
        require_at_least("size", size, 1)
        require_choice("method", method, *_METHODS)
        require_choice("rounding_method", rounding_method, *_ROUNDINGS)
        mode = coordinate_transformation_mode
        require_choice("coordinate_transformation_mode", mode, *_COORDINATE_MODES)
        if mode == "tf_crop_and_resize":
            require_length("roi", roi, 2 * count)
        return with_spatial_shape(data, layout, size or ()).with_dtype(out_dtype or data.dtype)


for _count in (1, 2, 3):
    _resize(_count)


def _scaled(size: Dim, scale: float) -> Dim:
    if isinstance(size, int):
        return scaled_size(size, scale)
    return size * int(scale) if scale % 1 == 0 else ANY


def _upsampled(data: TensorType, layout: str, *scales: float) -> TensorType:
    if not all(0 < scale < float("inf") for scale in scales):
        raise TypeRuleError(f"the scales must be positive, got {show(scales)}")
    sizes = spatial_shape(data, layout, len(scales))
    return with_spatial_shape(data, layout, tuple(map(_scaled, sizes, scales)))


@_resampling("nn.upsampling", kernel="resampling:upsampling")
def upsampling(
    data: TensorType,
    *,
    scale_h: float,
    scale_w: float,
    layout: str = "NCHW",
    method: str = "nearest_neighbor",
    align_corners: bool = False,
) -> TensorType:
    """`data` with its height and width scaled, by "nearest_neighbor", "bilinear" or "bicubic"."""
    require_choice("method", method, *_METHODS, "bilinear", "bicubic")
    return _upsampled(data, layout, scale_h, scale_w)


@_resampling("nn.upsampling3d", kernel="resampling:upsampling")
def upsampling3d(
    data: TensorType,
    *,
    scale_d: float,
    scale_h: float,
    scale_w: float,
    layout: str = "NCDHW",
    method: str = "nearest_neighbor",
    coordinate_transformation_mode: str = "half_pixel",
) -> TensorType:
    """`data` with its depth, height and width scaled, by "nearest_neighbor" or "trilinear"."""
    require_choice("method", method, *_METHODS, "trilinear", "tricubic")
    mode = coordinate_transformation_mode
    require_choice("coordinate_transformation_mode", mode, *_COORDINATE_MODES)
    return _upsampled(data, layout, scale_d, scale_h, scale_w)
