"""DynamicToStatic: take out the shape arithmetic whose results are known, in one sweep.

A `dyn.` op whose shape operands are known becomes its static form. ONNX has no such forms: there
the operand becomes a constant. All else is as in FoldConstant, except that ONNX weights are not
read. The one exception is a table with a single user that picks known rows, as for positions.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from irviz.ir import UNKNOWN, Call, Constant, Expr, Family, Function, Op, Trait, post_order
from irviz.ir.dtypes import is_float
from irviz.ir.types import merge_types, tensor_types_in
from irviz.passes.editing import for_each_function, is_stored
from irviz.passes.evaluation import element_count
from irviz.passes.fold_constant import Folder
from irviz.passes.manager import Pass, built_in

# An ONNX constant with more elements is taken for a weight.
MAX_READ_ELEMENTS = 16_384
MAX_TABLE_ELEMENTS = 2**22


@built_in
def DynamicToStatic() -> Pass:
    """Make every shape static that the parameters' types and the constants settle."""
    return for_each_function(
        "DynamicToStatic",
        2,
        lambda function, module: StaticSweep(module).rewrite(function),
    )


class StaticSweep(Folder):
    """The sweep behind DynamicToStatic."""

    def rewrite(self, function: Function) -> Function:
        self._uses = Counter(child for node in post_order(function) for child in node.children)
        return super().rewrite(function)

    def visit_op_call(self, call: Call, op: Op) -> Expr:
        if (static := self.static_form(call, op)) is not None:
            assert isinstance(static.op, Op)
            return super().visit_op_call(static, static.op)
        if Trait.TAKES_NEW_SHAPE in op.traits:
            call = self._with_constant_target(call)
        return super().visit_op_call(call, op)

    def may_read(self, call: Call, constants: Sequence[Constant]) -> bool:
        op = call.op
        assert isinstance(op, Op)
        picks = op.family is Family.INDEXING and Trait.MOVES_ELEMENTS in op.traits
        picks_rows = picks and self._uses[call.args[0]] == 1
        limit = MAX_TABLE_ELEMENTS if picks_rows else MAX_READ_ELEMENTS
        return not is_stored(call) or max(map(element_count, constants)) <= limit

    def growth_limit(self, call: Call) -> int:
        # Indices and masks can decide a shape. Floats would only make the file larger.
        makes_floats = any(is_float(t.dtype) for t in tensor_types_in(self.fact(call).type))
        return 0 if is_stored(call) and makes_floats else super().growth_limit(call)

    def _with_constant_target(self, reshape: Call) -> Call:
        """Write -1 for the one size of a reshape that is not known, as the others decide it."""
        if len(reshape.args) != 2 or isinstance(reshape.args[1], Constant):
            return reshape
        data, target = reshape.args
        sizes = self.fact(target).dims or ()
        known = [size for size in sizes if isinstance(size, int)]
        if len(known) != len(sizes) - 1 or any(size <= 0 for size in known):
            return reshape
        constant = Constant(np.array([s if isinstance(s, int) else -1 for s in sizes], np.int64))
        candidate = reshape.rebuilt([data, constant.with_origin(reshape.origin.part(named=False))])
        before, after = self.fact(reshape).type, self.fact(candidate).type
        loses_nothing = after.is_compatible(before) and merge_types(after, before) == after
        return candidate if loses_nothing and after != UNKNOWN else reshape
