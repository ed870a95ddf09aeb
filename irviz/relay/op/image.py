"""Builders for the ops that resize images."""

from irviz.dialects.relay import ops
from irviz.ir.operator import REQUIRED
from irviz.relay.op.builder import builder

__all__ = ["resize1d", "resize2d", "resize3d"]

resize1d, resize2d, resize3d = (
    builder(op, dynamic={"size": (), "roi": ()}, size=REQUIRED, rounding_method="", out_dtype=None)
    for op in (ops.resize1d, ops.resize2d, ops.resize3d)
)
