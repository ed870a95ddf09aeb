"""`irviz.transform`, under the other name that TVM gives it."""

from irviz.transform import *  # noqa: F403
from irviz.transform import __all__ as __all__
