"""`relay.annotation`, which is `relay.op.annotation` under its usual name."""

from irviz.relay.op.annotation import stop_fusion

__all__ = ["stop_fusion"]
