"""Builders for the `nn.` ops."""

from functools import wraps
from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, TupleGetItem
from irviz.ir.operator import REQUIRED
from irviz.relay.expr import TupleWrapper
from irviz.relay.op.arguments import dtype_attr, ints, is_dynamic, operand, plain
from irviz.relay.op.builder import builder

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d",
    "adaptive_max_pool2d", "adaptive_max_pool3d", "avg_pool1d", "avg_pool2d", "avg_pool3d",
    "batch_flatten", "batch_matmul", "batch_norm", "bias_add", "conv1d", "conv1d_transpose",
    "conv2d", "conv2d_transpose", "conv3d", "dense", "depth_to_space", "dropout", "dropout_raw",
    "global_avg_pool2d", "global_max_pool2d", "group_norm", "instance_norm", "l2_normalize",
    "layer_norm", "leaky_relu", "log_softmax", "lrn", "matmul", "max_pool1d", "max_pool2d",
    "max_pool3d", "mirror_pad", "pad", "prelu", "relu", "softmax", "space_to_depth", "upsampling",
    "upsampling3d",
]  # fmt: skip

_SCALES = {"scale_h": 0.0, "scale_w": 0.0}
_TRANSPOSED = (
    "data weight strides padding dilation groups channels kernel_size data_layout kernel_layout "
    "out_layout output_padding out_dtype"
)

conv1d = builder(ops.conv1d, strides=1, padding=0, dilation=1)
conv2d, conv3d = builder(ops.conv2d), builder(ops.conv3d)
conv1d_transpose = builder(ops.conv1d_transpose, _TRANSPOSED)
conv2d_transpose = builder(ops.conv2d_transpose, _TRANSPOSED)

max_pool1d = builder(ops.max_pool1d, pool_size=(1,))
max_pool2d = builder(ops.max_pool2d, pool_size=(1, 1))
max_pool3d = builder(ops.max_pool3d, pool_size=(1, 1, 1))
avg_pool1d = builder(ops.avg_pool1d, pool_size=(1,))
avg_pool2d = builder(ops.avg_pool2d, pool_size=(1, 1))
avg_pool3d = builder(ops.avg_pool3d, pool_size=(1, 1, 1))
adaptive_max_pool1d = builder(ops.adaptive_max_pool1d, output_size=None)
adaptive_max_pool2d = builder(ops.adaptive_max_pool2d, output_size=None)
adaptive_max_pool3d = builder(ops.adaptive_max_pool3d, output_size=None)
adaptive_avg_pool1d = builder(ops.adaptive_avg_pool1d, output_size=None)
adaptive_avg_pool2d = builder(ops.adaptive_avg_pool2d, output_size=None)
adaptive_avg_pool3d = builder(ops.adaptive_avg_pool3d, output_size=None)
global_max_pool2d = builder(ops.global_max_pool2d)
global_avg_pool2d = builder(ops.global_avg_pool2d)

dense = builder(ops.dense, units=None)
batch_matmul = builder(ops.batch_matmul, transpose_b=True)
bias_add, batch_flatten = builder(ops.bias_add), builder(ops.batch_flatten)
relu, prelu = builder(ops.relu), builder(ops.prelu)
leaky_relu = builder(ops.leaky_relu, alpha=0.01)
softmax, log_softmax = builder(ops.softmax), builder(ops.log_softmax)

layer_norm, instance_norm = builder(ops.layer_norm), builder(ops.instance_norm)
_batch_norm = builder(ops.batch_norm)
batch_norm = wraps(_batch_norm)(lambda *args, **named: TupleWrapper(_batch_norm(*args, **named), 3))
group_norm = builder(ops.group_norm, num_groups=REQUIRED)
lrn = builder(ops.lrn, bias=2, alpha=1e-5)
l2_normalize = builder(ops.l2_normalize, axis=None)

mirror_pad = builder(ops.mirror_pad, "data pad_width mode")
upsampling = builder(ops.upsampling, dynamic=_SCALES, scale_h=1, scale_w=1)
upsampling3d = builder(
    ops.upsampling3d, dynamic={"scale_d": 0.0} | _SCALES, scale_d=1, scale_h=1, scale_w=1
)
depth_to_space = builder(ops.depth_to_space, block_size=REQUIRED)
space_to_depth = builder(ops.space_to_depth, "data block_size layout", block_size=REQUIRED, mode="")


def matmul(
    tensor_a: Expr,
    tensor_b: Expr,
    units: int | None = None,
    out_dtype: Any = "",
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> Call:
    """The matrix product. As in TVM, one with only `transpose_b` is built as `dense`."""
    if transpose_b and not transpose_a:
        return dense(tensor_a, tensor_b, units, out_dtype)
    flips = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    return ops.matmul(tensor_a, tensor_b, units=units, out_dtype=dtype_attr(out_dtype), **flips)


def dropout(data: Expr, rate: float = 0.5) -> TupleGetItem:
    """`data` itself: nothing is dropped at inference."""
    return TupleGetItem(ops.dropout(data, rate=rate), 0)


def dropout_raw(data: Expr, rate: float = 0.5) -> Call:
    """The tuple of `data` and its mask."""
    return ops.dropout(data, rate=rate)


def pad(data: Expr, pad_width: Any, pad_value: Any = 0, pad_mode: str = "constant") -> Call:
    """`data` with a border of (before, after) elements on each axis. A negative width crops.

    `pad_mode` is "constant", "edge" or "reflect".
    """
    if is_dynamic(pad_width):
        return ops.dyn_pad(data, pad_width, operand(pad_value), pad_width=(), pad_mode=pad_mode)
    pairs = tuple(map(ints, plain(pad_width)))
    return ops.pad(data, operand(pad_value), pad_width=pairs, pad_mode=pad_mode)
