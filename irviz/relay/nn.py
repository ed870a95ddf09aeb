"""`relay.nn`, which is `relay.op.nn` under its usual name."""

from irviz.ir.out_of_scope import missing_names
from irviz.relay.op.nn import *  # noqa: F403
from irviz.relay.op.nn import __all__ as __all__

__getattr__ = missing_names(__name__)
