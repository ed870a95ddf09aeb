"""Finds the reference's tensors that one of ours may stand for, and in which layout or coding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product

from irviz.analysis.diffing.content import is_literal
from irviz.debug.agreement import Agreement, Link
from irviz.debug.codes import find_codings
from irviz.debug.engine import Run
from irviz.debug.fingerprints import Fingerprints
from irviz.debug.layouts import find_layout
from irviz.debug.measures import TensorError, is_inexact, measure, tensors_in
from irviz.ir import Expr, Trait
from irviz.ir.expr import traits_of
from irviz.ir.facts import MAX_KNOWN_ELEMENTS
from irviz.runtime.value import Value, is_tensor

_MOST_LOOKALIKES = 3
_MOST_NEARBY = 32
_LOOSE = 0.1
_HOLDS_ITS_OPERAND = Trait.CASTS | Trait.ONLY_LAYOUT | Trait.QUANTISES


class Linker:
    """Proposes links during a walk. `codings` has those of our quantised integers."""

    def __init__(self, known: Agreement) -> None:
        self._known, self._reference, self._counterparts = (
            known,
            known.reference,
            known.counterparts,
        )
        self.codings = find_codings(known.stepper)
        self._frontier = 0

    def reach(self, counterpart: Expr) -> None:
        """The walk has come this far in the reference."""
        self._frontier = max(self._frontier, self._counterparts.position(counterpart))

    def expected(self, node: Expr) -> list[Expr]:
        """What the graphs say that `node` stands for."""
        candidates = self._counterparts.candidates(node)
        if traits_of(node) & _HOLDS_ITS_OPERAND:
            link = self._known.agreed.get(self._known.stepper.operands(node)[0])
            candidates += [link.counterpart] if link else []
        return candidates

    def lookalikes(self, node: Expr, value: Value, within: float) -> Iterator[list[Expr]]:
        """The reference's tensors whose statistics are `within` that share of those of `value`.

        First come those close by. The rest take a run of the whole reference, so ask only in need.
        """
        coding = self.codings.get(node)
        forms = [value, *([coding.decoded(value)] if coding and not is_inexact(value) else [])]
        if (nearby := self._nearby(node)) is not None:
            values = ((other, self._reference.value(other)) for other in nearby)
            sized = (pair for pair in values if getattr(pair[1], "size", None) == value.size)
            yield self._likeliest(Fingerprints(sized), forms, within)
            is_index = not (is_inexact(value) or coding) and value.size <= MAX_KNOWN_ELEMENTS
            if is_index or within >= _LOOSE:
                return  # Elsewhere, these would match only by chance.
        yield self._likeliest(self._fingerprints, forms, within)

    def _likeliest(self, index: Fingerprints, forms: list[Value], within: float) -> list[Expr]:
        found = [other for form in forms for other in index.like(form, within)]
        position = self._counterparts.position
        # Of tensors that look alike, as those of repeated layers do, the next to come is likeliest.
        by_place = sorted(found, key=lambda other: abs(position(other) - self._frontier))
        return [*found[:1], *by_place[:_MOST_LOOKALIKES]]

    def _nearby(self, node: Expr) -> list[Expr] | None:
        """The reference's nodes that lead to where `node` does, if they are few."""
        reference, claimed = self._reference, self._known.claimed
        if not isinstance(reference, Run) or (goal := self._goals.get(node)) is None:
            return None
        found, pending = {goal}, [goal]
        while pending and len(found) <= _MOST_NEARBY:
            operands = reference.stepper.operands(pending.pop())
            new = [each for each in operands if each not in found and not is_literal(each)]
            found.update(new)
            pending += [each for each in new if each not in claimed]
        return None if pending else sorted(found, key=self._counterparts.position)

    @cached_property
    def _goals(self) -> dict[Expr, Expr]:
        """For each node, the earliest place in the reference that the graphs give a later node."""
        stepper, position = self._known.stepper, self._counterparts.position
        goals: dict[Expr, Expr] = {}
        for node in reversed(stepper.order):
            reached = self._counterparts.candidates(node)[:1] or (
                [goals[node]] if node in goals else []
            )
            for operand, goal in product(stepper.operands(node), reached):
                goals[operand] = min(goals.get(operand, goal), goal, key=position)
        return goals

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        return Fingerprints(self._reference.survey())

    def all_linked(
        self, node: Expr, value: Value, counterparts: Iterable[Expr]
    ) -> list[tuple[Link, TensorError]]:
        """`value` as each of `counterparts`, up to the first that it equals."""
        found = []
        for counterpart in dict.fromkeys(counterparts):
            if (linked := self.linked(node, value, counterpart)) is not None:
                found.append(linked)
                if linked[1].agrees and linked[0].layout is None:
                    break
        return found

    def linked(
        self, node: Expr, value: Value, counterpart: Expr
    ) -> tuple[Link, TensorError] | None:
        """`value` as `counterpart`, unless the two hold different kinds of things."""
        theirs = self._reference.value(counterpart)
        if isinstance(value, list):
            dtype = next((tensor.dtype for tensor in tensors_in(value)), None)
            is_alike = isinstance(theirs, list)
            return (Link(counterpart, dtype), measure(theirs, value)) if is_alike else None
        if not is_tensor(theirs):
            return None
        link = Link(counterpart, value.dtype)
        if is_inexact(theirs) != is_inexact(value):
            coding = self.codings.get(node)
            if coding is None or coding.dtype != value.dtype:
                return None
            link = replace(link, coding=coding)
        shown = link.side_by_side(theirs, value)
        error = measure(*shown)
        if error.relative > 0.01 and (layout := find_layout(*shown)) is not None:
            other = measure(layout.applied(shown[0]), shown[1])
            if other.relative < error.relative / 2:
                return replace(link, layout=layout), other
        return link, error
