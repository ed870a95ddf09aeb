"""FoldConstant: compute before the run whatever does not depend on the inputs' values.

It folds a call whose operands are all constants, the shape or size of a tensor as far as it is
known, a field of a written-out tuple, a Let of a constant, and an If on a constant.

It leaves random ops, ops without operands such as `zeros`, calls of functions, the inside of fused
functions, whatever cannot be computed, and results much larger than what they are made from.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from irviz.ir import (
    BodyRef,
    Call,
    Constant,
    Expr,
    Function,
    If,
    IRModule,
    Let,
    Op,
    Operand,
    TensorType,
    Trait,
    Tuple,
    TupleGetItem,
    TupleType,
    Var,
    post_order,
)
from irviz.ir.bodies import body_and_captures
from irviz.ir.expr import traits_of
from irviz.ir.facts import MAX_KNOWN_ELEMENTS
from irviz.passes.editing import for_each_function, is_primitive
from irviz.passes.evaluation import constants_in, element_count, evaluate, is_readable
from irviz.passes.manager import Pass, built_in
from irviz.passes.subgraphs import without_unused_captures
from irviz.passes.sweep import TypedSweep

MAX_GROWTH_PER_NODE = 4096
MAX_GROWTH_PER_FUNCTION = 65_536
_BRANCHES = {"then_branch", "else_branch"}


@built_in
def FoldConstant(fold_qnn: bool = False) -> Pass:
    """Replace what is constant by its value. `fold_qnn` folds ONNX's (de)quantising ops too."""
    return for_each_function(
        "FoldConstant",
        2,
        lambda function, module: Folder(module, fold_qnn=fold_qnn).rewrite(function),
    )


class Folder(TypedSweep):
    """The sweep behind FoldConstant."""

    def __init__(self, module: IRModule, *, fold_qnn: bool = False) -> None:
        super().__init__(module)
        # Growth is counted in elements, and a string can double at every step.
        self._spared = Trait.LENGTHENS | (Trait.NONE if fold_qnn else Trait.QUANTISES)
        self._fused: set[Expr] = set()
        self._from_shapes: set[Expr] = set()
        self._stored_elements = 0
        self._growth_left = MAX_GROWTH_PER_FUNCTION

    def rewrite(self, function: Function) -> Function:
        order = post_order(function)
        self._fused = set(post_order(filter(is_primitive, order)))
        self._stored_elements = sum(element_count(n) for n in order if isinstance(n, Constant))
        return super().rewrite(function)

    def variable(self, old: Var, value: Expr | None) -> Expr:
        if value is not None and constants_in(value):
            return value
        new = super().variable(old, value)
        if value in self._from_shapes:
            self._from_shapes.add(new)
        return new

    def rebuild(self, old: Expr, children: Sequence[Expr]) -> Expr:
        if isinstance(old, Let) and not isinstance(children[1], Var):
            return children[2]
        return super().rebuild(old, children)

    def enter_parameter(self, param: Expr) -> None:
        self._from_shapes.add(param)

    def rewrite_bodies(self, call: Call) -> Call:
        if self._chosen_branch(call):
            return call
        return without_unused_captures(super().rewrite_bodies(call))

    def visit(self, old: Expr, new: Expr) -> Expr:
        if isinstance(old, Let):
            return new
        if isinstance(new, If):
            condition = self._truth(new.cond)
            return new if condition is None else new.children[1 if condition else 2]
        if isinstance(new, TupleGetItem) and isinstance(new.tuple_value, Tuple):
            fields = new.tuple_value.fields
            return _named_as(old, fields[new.index]) if 0 <= new.index < len(fields) else new
        if isinstance(new, Function) and new.unused:
            return _without_folded_leftovers(old, new)
        if Trait.READS_SHAPE in traits_of(new) or not self._from_shapes.isdisjoint(new.children):
            self._from_shapes.add(new)
        if isinstance(new, Call) and isinstance(new.op, Op) and old not in self._fused:
            return self.visit_op_call(new, new.op)
        return new

    def visit_op_call(self, call: Call, op: Op) -> Expr:
        """The replacement for a call of an op."""
        if branch := self._chosen_branch(call):
            return _named_as(call, self.inline(*body_and_captures(call, branch)))
        if call.is_random or not op.is_known or op.traits & self._spared:
            return call
        value = self.fact(call).value
        if value is not None and call in self._from_shapes:
            return Constant(value)
        constants = constants_in(Tuple(call.args))
        if not constants or call in self.inference.errors or not self.may_read(call, constants):
            return call
        if value is not None:
            return Constant(value)
        return self._computed(self.static_form(call, op) or call, constants) or call

    def may_read(self, call: Call, constants: Sequence[Constant]) -> bool:
        """Whether to fold a call on these constants."""
        return True

    def growth_limit(self, call: Call) -> int:
        """How many more elements than its operands the folded result of `call` may have."""
        return MAX_GROWTH_PER_NODE

    def static_form(self, call: Call, op: Op) -> Call | None:
        """The static form of a call, if its op has one and its operands settle it."""
        if Trait.HAS_STATIC_FORM not in op.traits or op.decompose is None:
            return None
        self.fact(call)
        facts = list(map(self.fact, call.args))
        if call in self.inference.errors or any(facts[n].value is None for n in op.static_operands):
            return None
        operands: dict[Expr, Expr] = dict(zip(map(Operand, facts), call.args, strict=True))
        static = op.decompose(*operands, **call.attrs)
        assert isinstance(static, Call)
        return static.anew([operands[arg] for arg in static.args])

    def inline(self, function: Function, args: Sequence[Expr]) -> Expr:
        """The rewritten result of a closed function on rewritten arguments."""
        given: dict[Expr, Expr] = dict(zip(function.params, args, strict=True))
        return self.sweep(function.body, given)[function.body]

    def _computed(self, call: Call, constants: Sequence[Constant]) -> Expr | None:
        result = self.fact(call).type
        fields = result.fields if isinstance(result, TupleType) else (result,)
        tensors = [field for field in fields if isinstance(field, TensorType) and field.is_static]
        if len(tensors) == len(fields):
            size = sum(int(tensor.size) for tensor in tensors)
        elif Trait.SELECTS_BY_DATA in traits_of(call):
            size = 0
        else:
            return None
        # Capped by what the program stored, or concatenations could double it at every step.
        read = min(sum(map(element_count, set(constants))), self._stored_elements)
        growth = max(size - read, 0) if size > MAX_KNOWN_ELEMENTS else 0
        if growth > min(self.growth_limit(call), self._growth_left):
            return None
        self._growth_left -= growth
        return evaluate(call)

    def _chosen_branch(self, call: Call) -> BodyRef | None:
        if Trait.BRANCHES not in traits_of(call) or not call.attrs.keys() >= _BRANCHES:
            return None
        if (condition := self._truth(call.args[0])) is None:
            return None
        branch: BodyRef = call.attrs["then_branch" if condition else "else_branch"]
        body, captures = body_and_captures(call, branch)
        return branch if len(body.params) == len(captures) else None

    def _truth(self, condition: Expr) -> bool | None:
        value = self.fact(condition).value
        return None if value is None or value.size != 1 else bool(value.item())


def _named_as(old: Expr, value: Expr) -> Expr:
    """`value`, under the tensor name of `old` if that takes no second computation."""
    if old.span is None or not old.span.tensor:
        return value
    if isinstance(value, Constant) and is_readable(value):
        return Constant(value.tensor)
    if Trait.BRANCHES in traits_of(old) and value.span is not None and value not in old.children:
        return value.with_span(replace(value.span, tensor=old.span.tensor))
    return value


def _without_folded_leftovers(old: Expr, new: Function) -> Function:
    """Drop the unused nodes that folded: as constants they would only take up room."""
    assert isinstance(old, Function)
    pairs = zip(old.unused, new.unused, strict=True)
    kept = [now for was, now in pairs if isinstance(was, Constant) or not constants_in(now)]
    return new if len(kept) == len(new.unused) else new.replace(unused=kept)
