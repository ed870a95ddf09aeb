"""InferType."""

from irviz.analysis.typing import typed_module
from irviz.passes.context import PassInfo
from irviz.passes.manager import ModulePass, Pass, built_in


@built_in
def InferType() -> Pass:
    """Give every expression its `checked_type`, or raise an error that names the ill-typed one."""
    return ModulePass(
        lambda module, _: typed_module(module).with_attrs(module.attrs), PassInfo(0, "InferType")
    )
