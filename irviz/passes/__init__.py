"""The pass manager and the passes."""

from irviz.passes.annotate_spans import AnnotateSpans
from irviz.passes.bind_params import bind_params_by_name
from irviz.passes.context import PassContext, PassInfo, PassInstrument
from irviz.passes.dead_code_elimination import DeadCodeElimination
from irviz.passes.defuse_ops import DefuseOps
from irviz.passes.dynamic_report import StillDynamicWarning
from irviz.passes.dynamic_to_static import DynamicToStatic
from irviz.passes.eliminate_common_subexpr import EliminateCommonSubexpr
from irviz.passes.fold_constant import FoldConstant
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
from irviz.passes.merge_composite import MergeComposite
from irviz.passes.remove_unused_functions import RemoveUnusedFunctions
from irviz.passes.static_shapes import make_static
from irviz.passes.to_a_normal_form import ToANormalForm
from irviz.passes.to_graph_normal_form import ToGraphNormalForm

__all__ = [
    "AnnotateSpans", "DeadCodeElimination", "DefuseOps", "DynamicToStatic",
    "EliminateCommonSubexpr", "FoldConstant", "FunctionPass", "InferType", "MergeComposite",
    "ModulePass", "Pass", "PassContext", "PassInfo", "PassInstrument", "PassTimingInstrument",
    "PrintAfterAll", "PrintBeforeAll", "PrintIR", "RemoveUnusedFunctions", "Sequential",
    "StillDynamicWarning", "ToANormalForm", "ToGraphNormalForm", "as_pass", "bind_params_by_name",
    "function_pass", "make_static", "module_pass", "pass_instrument",
]  # fmt: skip
