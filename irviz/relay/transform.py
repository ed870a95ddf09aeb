"""The passes, under the name that TVM gives them."""

from irviz.passes import (
    FunctionPass,
    InferType,
    Pass,
    PassContext,
    Sequential,
    function_pass,
    module_pass,
)

__all__ = [
    "FunctionPass", "InferType", "Pass", "PassContext", "Sequential", "function_pass", "module_pass",
]  # fmt: skip
