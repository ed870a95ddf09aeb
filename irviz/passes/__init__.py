"""The pass manager and the passes."""

from irviz.passes.bind_params import bind_params_by_name
from irviz.passes.context import PassContext, PassInfo, PassInstrument
from irviz.passes.infer_type import InferType
from irviz.passes.instruments import (
    PassTimingInstrument,
    PrintAfterAll,
    PrintBeforeAll,
    PrintIR,
    pass_instrument,
)
from irviz.passes.manager import (
    FunctionPass,
    ModulePass,
    Pass,
    Sequential,
    as_pass,
    function_pass,
    module_pass,
)

__all__ = [
    "FunctionPass", "InferType", "ModulePass", "Pass", "PassContext", "PassInfo", "PassInstrument",
    "PassTimingInstrument", "PrintAfterAll", "PrintBeforeAll", "PrintIR", "Sequential", "as_pass",
    "bind_params_by_name", "function_pass", "module_pass", "pass_instrument",
]  # fmt: skip
