"""Finds ops by name."""

from irviz.ir import Op, get_op

__all__ = ["get"]


def get(op_name: str) -> Op:
    """The op called `op_name`, such as "nn.conv2d"."""
    return get_op(op_name)
