"""Finds where the two sides part.

Values stop agreeing there, so none pairs the tensors after it. They are tried by shape and order:
the reference's tensor takes the place of one of ours, and is its counterpart if agreement resumes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from irviz.debug.agreement import Link
from irviz.debug.by_value.matches import ValueMatches, is_telling
from irviz.debug.by_value.whole_runs import WholeRun, computes, only_rearranges
from irviz.debug.engine import among, evaluate
from irviz.debug.measures import TensorError, is_inexact
from irviz.ir import Constant, Expr, Trait
from irviz.ir.expr import traits_of
from irviz.runtime.value import Failure, Value, is_tensor

_MOST_THEIRS, _MOST_ALIKE, _MOST_UNLIKE, _MOST_STEPS = 32, 10, 3, 48


@dataclass(frozen=True)
class Parting:
    """The nodes of each side from the last tensors that agree up to a pair that does not.

    If no pair `is_confirmed`, each list ends at that side's first node to be left alone.
    """

    theirs: list[Expr]
    ours: list[Expr]
    is_confirmed: bool


def parting(matches: ValueMatches, wrong: Sequence[tuple[Expr, Expr]]) -> Parting:
    """The first on the way to the pairs of outputs that are `wrong`."""
    return _Search(matches, wrong).first()


def passed_over(matches: ValueMatches) -> tuple[Expr, Expr] | None:
    """A pair that is far apart, though a later one is near enough to pass for quantisation.

    It is a pair since the reference's tensor takes away most of that later error.
    """
    theirs, ours = matches.theirs, matches.ours
    for end in (node for node in ours.order if node in matches.guided and node in matches.of):
        match, region = matches.of[end], ours.region([end], matches.settled[1])
        alone = [node for node in region if node in matches.guided and node not in matches.of]
        spare = theirs.region([match.link.counterpart], matches.settled[0])[:-1]
        for node, other in product(alone, spare):
            put, value = theirs.values[other], ours.values[node]
            if not (is_inexact(put) and is_inexact(value) and put.shape == value.shape):
                continue
            known = {
                each: ours.values[each]
                for n in region
                for each in ours.stepper.operands(n)
                if each not in region
            }
            known[node] = put.astype(value.dtype)
            (mended,) = evaluate(ours.stepper, [end], among(known))
            if (
                is_tensor(mended)
                and matches.judged(match.link, mended).relative < match.error.relative / 2
            ):
                return other, node
    return None


def parting_at(
    matches: ValueMatches, theirs: Expr, ours: Expr, *, is_confirmed: bool = True
) -> Parting:
    """The one that ends at these nodes."""
    regions = (
        matches.theirs.region([theirs], matches.settled[0]),
        matches.ours.region([ours], matches.settled[1]),
    )
    return Parting(*regions, is_confirmed)


class _Search:
    def __init__(self, matches: ValueMatches, wrong: Sequence[tuple[Expr, Expr]]) -> None:
        self._matches, self._outputs = matches, {ours: theirs for theirs, ours in wrong}
        self._theirs = matches.theirs.region([theirs for theirs, _ in wrong], matches.settled[0])
        self._ours = matches.ours.region(self._outputs, matches.settled[1])
        # If an op is missing from our side, a tensor that agrees stands in its place.
        ends = {
            o for node in self._ours for o in matches.ours.read(node) if type(o) is not Constant
        }
        self._places = sorted({*self._ours, *ends}, key=matches.ours.position.__getitem__)

    def first(self) -> Parting:
        theirs, ours = self._matches.theirs, self._matches.ours
        telling = (node for node in self._theirs if is_telling(theirs.values[node]))
        for reference in islice(telling, _MOST_THEIRS):
            for node in self._candidates(reference):
                if self._resumes(node, reference):
                    return parting_at(self._matches, reference, node)
        failed = [node for node in self._ours if _fails_itself(node, ours.values[node])]
        return parting_at(
            self._matches,
            _first_alone(theirs, self._theirs, bool(failed)),
            failed[0] if failed else _first_alone(ours, self._ours, False),
            is_confirmed=False,
        )

    def _candidates(self, reference: Expr) -> Iterator[Expr]:
        wanted, values = self._matches.theirs.values[reference], self._matches.ours.values
        same, alike, unlike = self._same_numbers(reference), [], []
        is_layout = Trait.ONLY_LAYOUT in traits_of(reference)
        is_layout &= not self._matches.settled[0].isdisjoint(same)
        for node in self._places:
            value = values[node]
            is_float = is_inexact(value) or bool(self._matches.link(node, reference).coding)
            is_kin = is_tensor(value) and is_float == is_inexact(wanted)
            match = self._matches.of.get(node)
            # A rearrangement of numbers that agree can only be mistaken for another.
            is_alike_op = not is_layout or (match is not None and match.link.counterpart in same)
            if _fails_itself(node, value):
                unlike.append(node)
            elif not (is_kin and (is_alike_op or node in self._outputs)):
                continue
            elif value.shape == wanted.shape:
                alike.append(node)
            elif value.ndim == wanted.ndim and node not in self._matches.settled[1]:
                unlike.append(node)
        alike = alike[:_MOST_ALIKE]
        if self._matches.ours.quantised or self._matches.theirs.quantised:
            # Agreement is loose then, and may resume by chance.
            alike.sort(key=lambda node: self._error(node, reference, values[node]).relative)
        for node in alike:
            if not self._is_near(node, reference, values[node]):
                yield node
        yield from unlike[:_MOST_UNLIKE]

    def _resumes(self, start: Expr, reference: Expr) -> bool:
        theirs, ours = self._matches.theirs, self._matches.ours
        put = self._matches.link(start, reference).as_ours(theirs.values[reference])
        # Finding the same numbers again proves nothing.
        same = self._same_numbers(reference)
        later = theirs.downstream([reference]).intersection(self._theirs).difference(same)
        values, steps = {start: put}, 0
        if start in self._outputs and self._is_near(start, self._outputs[start], put):
            return True
        for node in self._ours:
            sources = ours.stepper.operands(node)
            if node is start or values.keys().isdisjoint(sources):
                continue
            operands = [values.get(source, ours.values[source]) for source in sources]
            value = values[node] = ours.stepper.compute(node, operands)
            if node in self._outputs and self._is_near(node, self._outputs[node], value):
                return True
            is_new = not only_rearranges(node) and is_inexact(value) and is_telling(value)
            if is_new and self._matches.like(node, value, later):
                return True
            if (steps := steps + 1) == _MOST_STEPS:
                break
        return False

    def _same_numbers(self, reference: Expr) -> list[Expr]:
        return self._matches.index.like(self._matches.theirs.values[reference], 1e-9)

    def _is_near(self, node: Expr, reference: Expr, value: Value) -> bool:
        return self._matches.is_near(node, Link(reference), self._error(node, reference, value))

    def _error(self, node: Expr, reference: Expr, value: Value) -> TensorError:
        return self._matches.judged(self._matches.link(node, reference), value)


def _fails_itself(node: Expr, value: Value) -> bool:
    return isinstance(value, Failure) and value.node is node


def _first_alone(run: WholeRun, nodes: Sequence[Expr], may_rearrange: bool) -> Expr:
    data = [node for node in nodes if node in run.data]
    return next((node for node in data if may_rearrange or computes(node)), nodes[-1])
