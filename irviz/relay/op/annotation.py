"""Builders for the ops that only tell a pass something."""

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr

__all__ = ["stop_fusion"]


def stop_fusion(data: Expr) -> Call:
    """`data`, which FuseOps will not fuse with its users."""
    return ops.stop_fusion(data)
