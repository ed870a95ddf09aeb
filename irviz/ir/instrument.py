"""`irviz.instrument`, under the other name that TVM gives it."""

from irviz.instrument import *  # noqa: F403
from irviz.instrument import __all__ as __all__
