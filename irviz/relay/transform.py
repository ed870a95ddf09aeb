"""The passes, under the name that TVM gives them."""

from irviz.analysis.inference import infer
from irviz.dialects.relay.passes import FuseOps, SimplifyExpr, SimplifyInference
from irviz.ir import Expr, Type
from irviz.ir.out_of_scope import refuse_missing_names
from irviz.passes import (
    DeadCodeElimination,
    DefuseOps,
    DynamicToStatic,
    EliminateCommonSubexpr,
    FoldConstant,
    FunctionPass,
    InferType,
    MergeComposite,
    ModulePass,
    Pass,
    PassContext,
    PassInfo,
    PrintIR,
    RemoveUnusedFunctions,
    Sequential,
    ToANormalForm,
    ToGraphNormalForm,
    function_pass,
    module_pass,
)

__all__ = [
    "DeadCodeElimination", "DefuseOps", "DynamicToStatic", "EliminateCommonSubexpr", "FoldConstant",
    "FunctionPass", "FuseOps", "InferType", "InferTypeLocal", "MergeComposite", "ModulePass",
    "Pass", "PassContext", "PassInfo", "PrintIR", "RemoveUnusedFunctions", "Sequential",
    "SimplifyExpr", "SimplifyInference", "ToANormalForm", "ToGraphNormalForm", "function_pass",
    "module_pass",
]  # fmt: skip
__getattr__ = refuse_missing_names(__name__)


def InferTypeLocal(expr: Expr) -> Type:
    """The type of `expr` alone, for a callback or a mutator that has just built it."""
    inference = infer(expr)
    inference.check()
    return inference.type(expr)
