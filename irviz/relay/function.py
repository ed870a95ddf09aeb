"""Function, where TVM keeps it."""

from irviz.ir import Function

__all__ = ["Function"]
