"""`relay.nn`, which is `relay.op.nn` under its usual name."""

from irviz.relay.op.nn import *  # noqa: F403
from irviz.relay.op.nn import __all__ as __all__
