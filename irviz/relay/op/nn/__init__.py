"""Builders for the `nn.` ops."""

# ruff: noqa: I001
from irviz.relay.op.nn.convolution import (
    conv1d, conv1d_transpose, conv2d, conv2d_transpose, conv3d,
)  # fmt: skip
from irviz.relay.op.nn.layers import (
    batch_flatten, batch_matmul, bias_add, dense, dropout, dropout_raw, leaky_relu, log_softmax,
    matmul, prelu, relu, softmax,
)  # fmt: skip
from irviz.relay.op.nn.normalization import (
    batch_norm, group_norm, instance_norm, l2_normalize, layer_norm, lrn,
)  # fmt: skip
from irviz.relay.op.nn.pooling import (
    adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d, adaptive_max_pool1d,
    adaptive_max_pool2d, adaptive_max_pool3d, avg_pool1d, avg_pool2d, avg_pool3d, global_avg_pool2d,
    global_max_pool2d, max_pool1d, max_pool2d, max_pool3d,
)  # fmt: skip
from irviz.relay.op.nn.spatial import (
    depth_to_space, mirror_pad, pad, space_to_depth, upsampling, upsampling3d,
)  # fmt: skip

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
