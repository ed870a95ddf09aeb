"""How the nodes of a module pair with the reference's, before any value is looked at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from irviz import text
from irviz.analysis.diffing import diff
from irviz.analysis.diffing.content import is_literal, kind, same_content, same_tensor
from irviz.debug.codes import is_quantised
from irviz.debug.nodes import family_of
from irviz.debug.rounding import is_rounding_of
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Family,
    IRModule,
    Let,
    Trait,
    Tuple,
    TupleGetItem,
    Var,
    post_order,
)
from irviz.ir.expr import traits_of
from irviz.runtime.stepper import Stepper

Pairs = Iterable[tuple[Expr, Expr]]


def originals(before: IRModule, after: IRModule) -> dict[Expr, Expr]:
    """For the nodes of each function of `after`, those of `before` that a diff pairs them with."""
    if before.items() == after.items():
        return {node: node for node in post_order(after.functions.values())}
    found: dict[Expr, Expr] = {}
    for name in [name for name, _ in after.items() if name in before]:
        changes = diff(before, after, function=name)
        old, new = text.number(before, name).exprs, text.number(after, name).exprs
        found |= {new[b]: old[a] for a, b in (*changes.same, *changes.retyped, *changes.changed)}
    return found


class Counterparts:
    """Which of the reference's nodes each of ours may stand for, going by the graphs.

    A node has its `original` by a diff, and its `role` by what its users do with it.
    """

    def __init__(
        self, theirs: Stepper, ours: Stepper, originals: Mapping[Expr, Expr], outputs: Pairs
    ) -> None:
        self._theirs, self._ours = theirs, ours
        self._positions = {node: position for position, node in enumerate(theirs.order)}
        self.originals = originals
        self._same_constant = cache(_same_constant)
        self.outputs = list(outputs)
        self.role = {new: self._source(old) for new, old in reversed(self.outputs)}
        for node in reversed(ours.order):
            for new, old in self._operand_roles(node):
                if not _is_cast_constant(ours, new) or _is_fixed(theirs, old):
                    self.role.setdefault(new, self._source(old))

    def original(self, node: Expr) -> Expr | None:
        """The node that `node` was, if the reference's result needs that one."""
        found = self.originals.get(node)
        return self._source(found) if found is not None and found in self._positions else None

    def candidates(self, node: Expr) -> list[Expr]:
        """The nodes in the same place in the reference's graph."""
        found = self.role.get(node), self.original(node)
        return list(dict.fromkeys(each for each in found if each is not None))

    def position(self, counterpart: Expr) -> int:
        """How late the reference computes one of its nodes."""
        return self._positions.get(counterpart, 0)

    def does_the_same(self, node: Expr, counterpart: Expr) -> bool:
        """Whether both have the same op and attributes, and the same constants up to rounding."""
        theirs, ours = self._aligned(node, counterpart), self._ours.operands(node)
        if is_alias(self._ours, node):
            return True
        if len(theirs) != len(ours) or not ours or not same_content(counterpart, node):
            return False
        return all(
            self._same_constant(old, new)
            for old, new in zip(theirs, ours, strict=True)
            if isinstance(new, Constant)
        )

    def operand_pairs(self, node: Expr, counterpart: Expr) -> list[tuple[Expr, Expr]]:
        """Each operand of `node` that is no constant, with the counterpart's in its position."""
        pairs = zip(self._ours.operands(node), self._aligned(node, counterpart), strict=False)
        return [(new, self._source(old)) for new, old in pairs if not isinstance(new, Constant)]

    def _aligned(self, node: Expr, counterpart: Expr) -> Sequence[Expr]:
        """The counterpart's operands, turned round if `node` has them so and that is the same."""
        ours, theirs = self._ours.operands(node), self._theirs.operands(counterpart)
        if Trait.COMMUTATIVE not in traits_of(node) or not len(ours) == len(theirs) == 2:
            return theirs

        def likeness(others: Sequence[Expr]) -> int:
            pairs = zip(ours, others, strict=True)
            return sum(2 * (self.originals.get(a) is b) + (kind(a) == kind(b)) for a, b in pairs)

        return max(theirs, theirs[::-1], key=likeness)

    def _source(self, counterpart: Expr) -> Expr:
        while is_alias(self._theirs, counterpart):
            (counterpart,) = self._theirs.operands(counterpart)
        return counterpart

    def _operand_roles(self, node: Expr) -> Iterator[tuple[Expr, Expr]]:
        ours, candidates = self._ours.operands(node), self.candidates(node)
        if is_alias(self._ours, node):
            yield from zip(ours, candidates, strict=False)
        for other in candidates[::-1]:
            theirs = self._aligned(node, other)
            is_alike = kind(other) == kind(node) and len(theirs) == len(ours)
            if is_alike and isinstance(node, Call | Tuple | TupleGetItem):
                yield from zip(ours, theirs, strict=True)
                return
        # A change of precision wraps ops in casts or quantisers, which hold the same tensor.
        if candidates and traits_of(node) & (Trait.CASTS | Trait.QUANTISES):
            yield ours[0], candidates[0]
        elif candidates and is_quantised(node):
            yield from self._quantised_roles(node, candidates[0])

    def _quantised_roles(self, node: Expr, other: Expr) -> Iterator[tuple[Expr, Expr]]:
        """A quantised op has scales among its operands, and may take in the activation after it."""
        ours, theirs = _computed(self._ours.operands(node)), _computed(self._theirs.operands(other))
        if len(theirs) == 1 and family_of(other) is Family.ACTIVATION is not family_of(node):
            theirs = _computed(self._theirs.operands(theirs[0]))
        if len(ours) == len(theirs):
            yield from zip(ours, theirs, strict=True)


def is_alias(stepper: Stepper, node: Expr) -> bool:
    """Whether `node` is a `let` or its variable, and so only another name for its operand."""
    return isinstance(node, Let | Var) and len(stepper.operands(node)) == 1


def _is_cast_constant(stepper: Stepper, node: Expr) -> bool:
    return Trait.CASTS in traits_of(node) and _is_fixed(stepper, node)


def _is_fixed(stepper: Stepper, node: Expr) -> bool:
    """Whether `node` is a constant, or made from constants in one step."""
    return all(isinstance(each, Constant) for each in stepper.operands(node) or [node])


def _computed(operands: Iterable[Expr]) -> list[Expr]:
    return [operand for operand in operands if not is_literal(operand)]


def _same_constant(old: Expr, new: Constant) -> bool:
    if not isinstance(old, Constant):
        return False
    if old.tensor is new.tensor or old.tensor.missing or new.tensor.missing:
        return old.tensor is new.tensor
    a, b = old.array, new.array
    if a.dtype == b.dtype:
        return same_tensor(old.tensor, new.tensor)
    return is_rounding_of(a, b) or is_rounding_of(b, a)
