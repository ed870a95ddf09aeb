"""The pass manager, under the name that TVM gives it."""

from irviz.passes import ModulePass, Pass, PassContext, PassInfo, PrintIR, Sequential, module_pass

__all__ = ["ModulePass", "Pass", "PassContext", "PassInfo", "PrintIR", "Sequential", "module_pass"]
