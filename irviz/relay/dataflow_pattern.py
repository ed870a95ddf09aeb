"""The pattern language, where TVM keeps it."""

from irviz.patterns import *  # noqa: F403
from irviz.patterns import __all__ as __all__
