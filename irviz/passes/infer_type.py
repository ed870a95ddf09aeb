"""InferType."""

from irviz.analysis.typing import typed_module
from irviz.ir import IRModule
from irviz.ir.collector import collector_paused
from irviz.passes.context import PassContext, PassInfo
from irviz.passes.manager import ModulePass, Pass, built_in


@built_in
def InferType() -> Pass:
    """Give every expression its `checked_type`, or raise an error that names the ill-typed one."""

    @collector_paused()
    def infer_types(module: IRModule, context: PassContext) -> IRModule:
        return typed_module(module)

    return ModulePass(infer_types, PassInfo(0, "InferType"))
