"""Attributes and layouts that the recorded cases leave out, against ONNX Runtime and NumPy."""

import numpy as np
import pytest

from irviz import relay
from tests.dialects.relay.running import assert_close, onnx_runtime, run, sample


def relay_window(attrs):
    names = {"pads": "padding", "dilations": "dilation", "group": "groups"}
    return {names.get(name, name): value for name, value in attrs.items()}


@pytest.mark.parametrize(
    ("data", "weight", "attrs"),
    [
        ((2, 4, 9), (6, 2, 3), {"group": 2, "dilations": [2], "pads": [3, 1]}),
        ((1, 4, 40), (4, 4, 11), {"strides": [3], "pads": [5, 5]}),
        ((2, 3, 7, 6), (5, 3, 1, 1), {}),
        ((1, 3, 7, 6), (5, 3, 1, 1), {"strides": [2, 2], "pads": [1, 0, 0, 1]}),
        ((2, 3, 9, 8), (4, 3, 3, 2), {"strides": [2, 3], "dilations": [2, 1], "pads": [1] * 4}),
        ((1, 3, 16, 16), (2, 3, 7, 7), {"strides": [2, 2], "pads": [3] * 4}),
        ((2, 3, 6, 6), (6, 1, 3, 3), {"group": 3, "strides": [2, 1], "pads": [1] * 4}),
        ((1, 6, 5, 5), (4, 3, 3, 3), {"group": 2}),
        ((2, 4, 4, 3), (40, 2, 3, 2), {"group": 2, "strides": [2, 1], "pads": [1, 0, 0, 1]}),
        ((1, 2, 4, 5, 4), (4, 1, 2, 3, 2), {"group": 2, "pads": [1, 0, 1, 0, 1, 1]}),
    ],
)
def test_convolution(data, weight, attrs):
    data, weight = sample(*data), sample(*weight)
    builder = getattr(relay.nn, f"conv{data.ndim - 2}d")
    expected = onnx_runtime("Conv", data, weight, **attrs)
    assert_close(run(builder, data, weight, **relay_window(attrs)), expected)


@pytest.mark.parametrize(
    ("data", "weight", "attrs"),
    [
        ((2, 4, 5), (4, 3, 4), {"group": 2, "strides": [2], "pads": [1, 2]}),
        ((1, 3, 7), (3, 2, 16), {"strides": [8], "pads": [4, 4]}),
        ((1, 3, 4), (3, 2, 2), {"strides": [3], "output_padding": [2]}),
        ((2, 4, 3, 4), (4, 3, 5, 2), {"group": 2, "strides": [2, 3], "pads": [2, 0, 1, 1]}),
        ((1, 3, 4), (3, 1, 3), {"group": 3, "strides": [2], "pads": [1, 1], "output_padding": [1]}),
        (
            (1, 2, 3, 4),
            (2, 3, 3, 2),
            {"strides": [2, 3], "dilations": [2, 1], "pads": [0, 1, 3, 0]},
        ),
    ],
)
def test_transposed_convolution(data, weight, attrs):
    data, weight = sample(*data), sample(*weight)
    builder = getattr(relay.nn, f"conv{data.ndim - 2}d_transpose")
    expected = onnx_runtime("ConvTranspose", data, weight, **attrs)
    assert_close(run(builder, data, weight, **relay_window(attrs)), expected)


def test_depthwise_weight_may_hold_the_multiplier_on_its_own_axis():
    data, weight = sample(1, 5, 5, 3), sample(2, 2, 3, 2)
    layouts = {"data_layout": "NHWC", "kernel_layout": "HWOI"}
    result = run(relay.nn.conv2d, data, weight, groups=3, channels=6, kernel_size=2, **layouts)
    plain = weight.transpose(2, 3, 0, 1).reshape(6, 1, 2, 2)
    expected = onnx_runtime("Conv", data.transpose(0, 3, 1, 2), plain, group=3)
    assert_close(result, expected.transpose(0, 2, 3, 1))


def test_blocked_layouts():
    data, weight = sample(1, 4, 5, 5), sample(6, 4, 2, 2)
    blocked = data.reshape(1, 2, 2, 5, 5).transpose(0, 1, 3, 4, 2)
    result = run(relay.nn.conv2d, blocked, weight, data_layout="NCHW2c", out_layout="NCHW3c")
    expected = onnx_runtime("Conv", data, weight).reshape(1, 2, 3, 4, 4)
    assert_close(result, expected.transpose(0, 1, 3, 4, 2))


@pytest.mark.parametrize("count_include_pad", [False, True])
@pytest.mark.parametrize("dilations", [[1, 1], [2, 1]])
def test_average_pool_does_not_count_what_ceil_mode_adds(count_include_pad, dilations):
    data = sample(1, 2, 8, 6)
    attrs = {"strides": [2, 2], "pads": [1] * 4, "dilations": dilations, "ceil_mode": 1}
    attrs["count_include_pad"] = int(count_include_pad)
    expected = onnx_runtime("AveragePool", data, kernel_shape=[3, 3], **attrs)
    assert_close(run(relay.nn.avg_pool2d, data, pool_size=3, **relay_window(attrs)), expected)


MODES = ["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *[({"method": "linear", "coordinate_transformation_mode": m}, {}) for m in MODES],
        *[({"method": "cubic", "coordinate_transformation_mode": m}, {}) for m in MODES],
        ({"method": "cubic", "cubic_exclude": 1}, {"exclude_outside": 1}),
        ({"method": "cubic", "cubic_alpha": -0.75}, {"cubic_coeff_a": -0.75}),
        *[
            ({"method": "nearest_neighbor", "rounding_method": r}, {"nearest_mode": r})
            for r in ROUNDINGS
        ],
    ],
)
def test_resize(ours, theirs):
    data = sample(1, 2, 4, 6)
    theirs = {
        "mode": ours["method"].removesuffix("_neighbor"),
        "coordinate_transformation_mode": ours.get("coordinate_transformation_mode", "half_pixel"),
        "cubic_coeff_a": -0.5,
    } | theirs
    expected = onnx_runtime("Resize", data, None, None, np.array([1, 2, 7, 3]), **theirs)
    assert_close(run(relay.image.resize2d, data, size=(7, 3), **ours), expected)


def test_crop_and_resize_fills_what_lies_outside():
    data, roi = sample(1, 1, 4, 6), np.array([0, 0, 0.2, -0.3, 1, 1, 1.3, 0.8], "float32")
    attrs = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    expected = onnx_runtime(
        "Resize", data, roi, None, np.array([1, 1, 5, 4]), mode="linear", **attrs
    )
    result = run(relay.image.resize2d, data, size=(5, 4), roi=roi[[2, 3, 6, 7]], **attrs)
    assert_close(result, expected)


def test_linear_resize_keeps_a_flat_integer_image():
    result = run(relay.image.resize2d, np.full((1, 1, 3, 3), 201, "uint8"), size=(7, 11))
    np.testing.assert_array_equal(result, np.full((1, 1, 7, 11), 201, "uint8"), strict=True)


@pytest.mark.parametrize(("layout", "first"), [("NCDHW", 2), ("NDHWC", 1)])
def test_nearest_upsampling3d_repeats_each_element(layout, first):
    data = sample(2, 2, 3, 2, 2, dtype="int8")
    attrs = {"layout": layout, "coordinate_transformation_mode": "asymmetric"}
    result = run(relay.nn.upsampling3d, data, scale_d=2, scale_h=3, scale_w=4, **attrs)
    expected = data.repeat(2, first).repeat(3, first + 1).repeat(4, first + 2)
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("mode", ["half_pixel", "align_corners"])
def test_trilinear_upsampling3d_interpolates_each_axis(mode):
    expected = data = sample(1, 2, 2, 3, 4)
    for axis, new in ((2, 4), (3, 9), (4, 6)):
        old = data.shape[axis]
        centers = (np.arange(new) + 0.5) * old / new - 0.5
        places = centers if mode == "half_pixel" else np.linspace(0, old - 1, new)
        weights = np.array([np.interp(places, np.arange(old), unit) for unit in np.eye(old)])
        expected = np.moveaxis(np.tensordot(expected, weights, (axis, 0)), -1, axis)
    attrs = {"method": "trilinear", "coordinate_transformation_mode": mode}
    result = run(relay.nn.upsampling3d, data, scale_d=2, scale_h=3, scale_w=1.5, **attrs)
    assert_close(result, expected)


@pytest.mark.parametrize("builder", [relay.nn.conv2d, relay.nn.conv2d_transpose])
def test_a_nan_stays_in_its_group(builder):
    data = np.ones((1, 4, 9, 9))
    data[0, 3] = np.nan
    result = run(builder, data, np.ones((4, 1, 7, 7)), groups=4)
    assert np.isnan(result).any(axis=(0, 2, 3)).tolist() == [False, False, False, True]


@pytest.mark.parametrize("size", [2, 32])
def test_a_nan_wins_its_window(size):
    data = sample(1, 4, 64, 64)
    data[0, 1, 3, 3] = np.nan
    cells = 64 // size
    expected = data.reshape(1, 4, cells, size, cells, size).max(axis=(3, 5))
    assert_close(run(relay.nn.max_pool2d, data, pool_size=size, strides=size), expected)
    assert_close(run(relay.nn.adaptive_max_pool2d, data, output_size=cells), expected)


def test_adaptive_pooling_into_very_many_cells():
    data = sample(1, 1, 4)
    result = run(relay.nn.adaptive_avg_pool1d, data, output_size=400_000)
    assert_close(result, data.repeat(100_000, axis=2))
