"""`relay.image`, which is `relay.op.image` under its usual name."""

from irviz.relay.op.image import *  # noqa: F403
from irviz.relay.op.image import __all__ as __all__
