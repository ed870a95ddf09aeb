"""The passes, under the name that TVM gives them."""

from irviz.analysis.inference import infer
from irviz.dialects.relay.passes import FuseOps, SimplifyExpr, SimplifyInference
from irviz.ir import Expr, Type
from irviz.ir.expr import local_types
from irviz.ir.out_of_scope import missing_names
from irviz.passes import (
    AnnotateSpans,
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
    "AnnotateSpans", "DeadCodeElimination", "DefuseOps", "DynamicToStatic",
    "EliminateCommonSubexpr", "FoldConstant", "FunctionPass", "FuseOps", "InferType",
    "InferTypeLocal", "MergeComposite", "ModulePass", "Pass", "PassContext", "PassInfo", "PrintIR",
    "RemoveUnusedFunctions", "Sequential", "SimplifyExpr", "SimplifyInference", "ToANormalForm",
    "ToGraphNormalForm", "function_pass", "module_pass",
]  # fmt: skip
__getattr__ = missing_names(__name__)


def InferTypeLocal(expr: Expr) -> Type:
    """The type of `expr` alone, for a callback or a mutator that has just built it.

    It is `expr.checked_type` from then on.
    """
    inference = infer(expr)
    inference.check()
    local_types[expr] = type_ = inference.type(expr)
    return type_
