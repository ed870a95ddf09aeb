"""ScopeBuilder, where TVM keeps it."""

from irviz.ir.scope_builder import ScopeBuilder

__all__ = ["ScopeBuilder"]
