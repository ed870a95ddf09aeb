"""Binding weights and running, where TVM keeps them."""

from irviz.ir.out_of_scope import missing_names
from irviz.passes import bind_params_by_name
from irviz.relay.executor import create_executor

__all__ = ["bind_params_by_name", "create_executor"]
__getattr__ = missing_names(__name__)
