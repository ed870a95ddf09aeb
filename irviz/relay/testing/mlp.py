"""A perceptron with two hidden layers."""

from collections.abc import Sequence

from irviz.ir import Expr, Function, TensorType, Var, free_vars
from irviz.relay.op import nn
from irviz.relay.testing.init import Workload, create_workload
from irviz.relay.testing.layers import dense_add_bias

__all__ = ["get_net", "get_workload"]


def get_net(
    batch_size: int,
    num_classes: int = 10,
    image_shape: Sequence[int] = (1, 28, 28),
    dtype: str = "float32",
) -> Function:
    """The network, as a function of `data` and its weights."""
    net: Expr = nn.batch_flatten(Var("data", TensorType((batch_size, *image_shape), dtype)))
    net = nn.relu(dense_add_bias(net, units=128, name="fc1"))
    net = nn.relu(dense_add_bias(net, units=64, name="fc2"))
    net = nn.softmax(dense_add_bias(net, units=num_classes, name="fc3"))
    return Function(free_vars(net), net)


def get_workload(
    batch_size: int,
    num_classes: int = 10,
    image_shape: Sequence[int] = (1, 28, 28),
    dtype: str = "float32",
) -> Workload:
    """The typed module, and seeded weights for it."""
    return create_workload(get_net(batch_size, num_classes, image_shape, dtype))
