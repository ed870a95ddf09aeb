"""The first MobileNet."""

from collections.abc import Sequence
from typing import Any

from irviz.ir import Expr, Function, TensorType, Var, free_vars
from irviz.relay.op import nn
from irviz.relay.testing import layers
from irviz.relay.testing.init import Workload, create_workload

__all__ = ["get_workload"]

# The channels that each separable block gives, and its stride.
_BLOCKS = (
    (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)
)  # fmt: skip


def get_workload(
    batch_size: int = 1,
    num_classes: int = 1000,
    image_shape: Sequence[int] = (3, 224, 224),
    dtype: str = "float32",
    layout: str = "NCHW",
) -> Workload:
    """The typed module, and seeded weights for it."""

    def layer(data: Expr, weight: Var, norm: str, **attrs: Any) -> Expr:
        kernel_layout = layers.conv_kernel_layout(layout, is_depthwise="groups" in attrs)
        net = nn.conv2d(data, weight, data_layout=layout, kernel_layout=kernel_layout, **attrs)
        return nn.relu(layers.batch_norm_infer(net, name=norm, axis=layout.index("C")))

    window, width, name = {"kernel_size": 3, "padding": 1}, 32, "conv_block_1"
    net: Expr = Var("data", TensorType((batch_size, *image_shape), dtype))
    net = layer(net, Var(f"{name}_conv_weight"), f"{name}_bn", channels=width, strides=2, **window)
    for number, (channels, stride) in enumerate(_BLOCKS, 1):
        name = f"separable_conv_block_{number}"
        shape = (width, 1, 3, 3) if layout == "NCHW" else (3, 3, width, 1)
        depthwise = Var(f"{name}_weight", TensorType(shape, dtype))
        attrs = {"channels": width, "groups": width, "strides": stride, **window}
        net = layer(net, depthwise, f"{name}_bn1", **attrs)
        pointwise, width = Var(f"{name}_conv2_weight"), channels
        net = layer(net, pointwise, f"{name}_bn2", channels=width, kernel_size=1)
    net = nn.batch_flatten(nn.global_avg_pool2d(net, layout=layout))
    net = nn.softmax(nn.bias_add(nn.dense(net, Var("fc_weight"), num_classes), Var("fc_bias")))
    return create_workload(Function(free_vars(net), net))
