"""Follows values back from the ops that give them a meaning, to the inputs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from irviz.analysis.inference import Inference
from irviz.ir import (
    Call,
    Dim,
    Expr,
    Function,
    GlobalVar,
    If,
    IRModule,
    Let,
    Op,
    TensorType,
    Type,
    post_order,
)
from irviz.ir.bodies import body_and_captures, body_references
from irviz.ir.errors import TypeRuleError
from irviz.ir.facts import NOTHING_KNOWN
from irviz.ir.traits import Family, Trait

_Use = TypeVar("_Use")
_KEEPS_ELEMENTS = Trait.MOVES_ELEMENTS | Trait.ONLY_LAYOUT | Trait.CASTS


class Flow:
    """The nodes that end up as indices, in a mask or in a condition, inside bodies too.

    `names` has what ops call the operands that a node ends up as.
    """

    def __init__(self, module: IRModule, inference: Inference) -> None:
        self._module, self._inference = module, inference
        self._bound_to: defaultdict[Expr, list[Expr]] = defaultdict(list)
        indices: defaultdict[Dim, list[Expr]] = defaultdict(list)
        operands: defaultdict[str, list[Expr]] = defaultdict(list)
        scores: list[Expr] = []
        conditions: list[Expr] = []
        for node in post_order(module.functions.values()):
            for variable, value in self._bindings(node):
                self._bound_to[variable].append(value)
            if isinstance(node, If):
                conditions.append(node.cond)
            if isinstance(node, Call) and isinstance(node.op, Op) and node in inference.facts:
                for operand, rows in self._index_bounds(node, node.op).items():
                    indices[rows].append(node.args[operand])
                for name, arg in zip(node.op.operand_names, node.args, strict=False):
                    operands[name].append(arg)
                if Trait.IGNORES_MINUS_INF in node.op.traits:
                    scores += node.args
                if node.op.family is Family.CONTROL:
                    conditions += (a for a in node.args if is_single(self._type(a), "bool"))
        self.bounds, self.names = self._traced(indices), self._traced(operands)
        self.conditions = set(post_order(conditions, children=self._made_from))
        # Integers that go element by element into a product's scores can only be there to mask.
        sources = post_order(scores, children=self._made_from)
        is_attention = any(_family(node) is Family.LINEAR for node in sources)
        self.masks = set(sources) if is_attention else set()

    def _traced(self, uses: Mapping[_Use, list[Expr]]) -> dict[Expr, list[_Use]]:
        found: dict[Expr, list[_Use]] = {}
        for use, nodes in uses.items():
            for node in post_order(nodes, children=self._moved_from):
                found.setdefault(node, []).append(use)
        return found

    def _type(self, node: Expr) -> Type:
        return self._inference.facts.get(node, NOTHING_KNOWN).type

    def _bindings(self, node: Expr) -> Iterator[tuple[Expr, Expr]]:
        if isinstance(node, Let):
            yield node.var, node.value
        elif isinstance(node, Call):
            callee = node.op
            if isinstance(callee, GlobalVar) and callee in self._module:
                callee = self._module[callee]
            if isinstance(callee, Function):
                yield from zip(callee.params, node.args, strict=False)
            for reference in body_references(node):
                body, captures = body_and_captures(node, reference)
                yield from zip(reversed(body.params), reversed(captures), strict=False)

    def _index_bounds(self, call: Call, op: Op) -> Mapping[int, Dim]:
        if op.index_bound is None or call in self._inference.errors:
            return {}
        try:
            return op.index_bound(*map(self._type, call.args), **call.attrs)
        except (TypeRuleError, AttributeError):  # The table's type or rank is unknown.
            return {}

    def _moved_from(self, node: Expr) -> Sequence[Expr]:
        op = node.op if isinstance(node, Call) else None
        if isinstance(op, Op) and op.traits & _KEEPS_ELEMENTS:
            return node.children[:1]
        return self._bound_to.get(node, ())

    def _made_from(self, node: Expr) -> Sequence[Expr]:
        is_mixed = _family(node) is Family.ELEMENTWISE
        return self._moved_from(node) or (node.children if is_mixed else ())


def _family(node: Expr) -> Family | None:
    return node.op.family if isinstance(node, Call) and isinstance(node.op, Op) else None


def is_single(type_: Type, *dtypes: str) -> bool:
    """Whether it is a tensor of one element, whose dtype starts with one of `dtypes`."""
    return isinstance(type_, TensorType) and type_.size == 1 and type_.dtype.startswith(dtypes)
