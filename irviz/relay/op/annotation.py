"""Builders for the ops that only tell a pass something."""

from irviz.dialects.relay import ops
from irviz.relay.op.builder import builder

__all__ = ["stop_fusion"]

stop_fusion = builder(ops.stop_fusion)
