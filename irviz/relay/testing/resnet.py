"""ResNet, with the normalisation before each convolution."""

from collections.abc import Sequence
from dataclasses import dataclass

from irviz.ir import Expr, Function, TensorType, Var, free_vars
from irviz.ir.errors import IRVizError
from irviz.relay.op import nn
from irviz.relay.testing import layers
from irviz.relay.testing.init import Workload, create_workload

__all__ = ["get_net", "get_workload"]

_UNITS_PER_STAGE = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}
# Images up to this height are not shrunk before the first stage.
_SMALL_IMAGE = 32


def get_net(
    batch_size: int,
    num_classes: int,
    num_layers: int = 50,
    image_shape: Sequence[int] = (3, 224, 224),
    layout: str = "NCHW",
    dtype: str = "float32",
) -> Function:
    """The network of 18, 34, 50, 101 or 152 layers, as a function of `data` and its weights."""
    if num_layers not in _UNITS_PER_STAGE:
        raise IRVizError(f"num_layers must be one of {list(_UNITS_PER_STAGE)}, not {num_layers}")
    build = _Layers(layout, has_bottlenecks=num_layers >= 50)
    data = Var("data", TensorType((batch_size, *image_shape), dtype))
    net = build.stem(data, is_small=image_shape[layout.index("H") - 1] <= _SMALL_IMAGE)
    for stage, units in enumerate(_UNITS_PER_STAGE[num_layers]):
        for unit in range(units):
            net = build.unit(net, stage, unit)
    net = nn.batch_flatten(nn.global_avg_pool2d(build.activated(net, "bn1"), layout=layout))
    net = nn.softmax(layers.dense_add_bias(net, units=num_classes, name="fc1"))
    return Function(free_vars(net), net)


def get_workload(
    batch_size: int = 1,
    num_classes: int = 1000,
    num_layers: int = 18,
    image_shape: Sequence[int] = (3, 224, 224),
    layout: str = "NCHW",
    dtype: str = "float32",
) -> Workload:
    """The typed module, and seeded weights for it."""
    return create_workload(get_net(batch_size, num_classes, num_layers, image_shape, layout, dtype))


@dataclass(frozen=True)
class _Layers:
    layout: str
    has_bottlenecks: bool

    def stem(self, data: Expr, is_small: bool) -> Expr:
        net = self._normalised(data, "bn_data", scale=False)
        if is_small:
            return self._convolved(net, "conv0", 64, size=3, stride=1)
        net = self.activated(self._convolved(net, "conv0", 64, size=7, stride=2), "bn0")
        return nn.max_pool2d(net, pool_size=3, strides=2, padding=1, layout=self.layout)

    def unit(self, data: Expr, stage: int, unit: int) -> Expr:
        name, width = f"stage{stage + 1}_unit{unit + 1}", 64 << stage
        stride = 2 if stage > 0 and unit == 0 else 1
        bottleneck = [(width, 1), (width, 3), (4 * width, 1)]
        (channels, size), *rest = bottleneck if self.has_bottlenecks else [(width, 3)] * 2
        entry = self.activated(data, f"{name}_bn1")
        net = self._convolved(entry, f"{name}_conv1", channels, size, stride)
        for number, (channels, size) in enumerate(rest, 2):
            net = self.activated(net, f"{name}_bn{number}")
            net = self._convolved(net, f"{name}_conv{number}", channels, size, stride=1)
        return net + (data if unit else self._convolved(entry, f"{name}_sc", channels, 1, stride))

    def activated(self, data: Expr, name: str) -> Expr:
        return nn.relu(self._normalised(data, name, scale=True))

    def _normalised(self, data: Expr, name: str, scale: bool) -> Expr:
        axis = self.layout.index("C")
        return layers.batch_norm_infer(data, name=name, axis=axis, epsilon=2e-5, scale=scale)

    def _convolved(self, data: Expr, name: str, channels: int, size: int, stride: int) -> Expr:
        return layers.conv2d(
            data,
            name=name,
            channels=channels,
            kernel_size=size,
            strides=stride,
            padding=size // 2,
            data_layout=self.layout,
            kernel_layout=layers.conv_kernel_layout(self.layout),
        )
