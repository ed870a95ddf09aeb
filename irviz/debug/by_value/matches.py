"""Finds, for each of our tensors, the reference's that holds the same numbers."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace

import numpy as np

from irviz.debug.agreement import Link
from irviz.debug.by_value.allowance import Allowance
from irviz.debug.by_value.unrounded import UnroundedRun
from irviz.debug.by_value.whole_runs import WholeRun, computes, only_rearranges
from irviz.debug.codes import Coding, find_codings, is_quantised
from irviz.debug.end_to_end import SPOILT
from irviz.debug.fingerprints import Fingerprints
from irviz.debug.layouts import Layout, Shape, find_layout
from irviz.debug.measures import TensorError, gaps, is_inexact, is_text, measure
from irviz.debug.nodes import family_of
from irviz.debug.tolerance import Tolerance
from irviz.ir import Array, Constant, Expr, Family, TupleGetItem
from irviz.runtime.value import Value, is_tensor

# A quantised tensor is still the one that it stands for up to the first error and twice what it
# inherits, and never past the second.
_QUANTISATION, RECOGNISABLE = 0.12, 0.4
# A scale is stored in float32, and a fit is worked out in it.
_LEAST_SPREAD = 1e-4
# After more products than attention has, a loose match is chance: outliers hide a fault.
_MOST_LOST = 4
# An error under this many times the allowance is worth another sample of noise.
_CLOSE_CALL = 30
_MOST_ALIKE, _MOST_LAID_OUT, _PROBES = 24, 3, 256


@dataclass(frozen=True)
class ValueMatch:
    """A tensor of the reference that one of ours stands for. Unless they agree, it is quantised."""

    link: Link
    error: TensorError


class ValueMatches:
    """`of` has the match of each of our nodes that has one.

    The `settled` nodes of either side are those through which no fault has passed.
    Quantisation would soon leave nothing to recognise, so in `ours` the operands of quantised ops,
    which are `guided`, take the values of their matches. An unrounded run needs none of that.
    """

    def __init__(
        self,
        theirs: WholeRun,
        ours: WholeRun,
        allowance: Allowance,
        tolerance: Tolerance,
        progress: Callable[[float], None],
    ) -> None:
        self.theirs, self.ours = theirs, ours.copy()
        self.allowance, self._tolerance = allowance, tolerance
        self._spread = ours.spread if isinstance(ours, UnroundedRun) else None
        self._unrounded_codes = ours.codes if isinstance(ours, UnroundedRun) else set()
        rounding = filter(is_quantised, ours.order) if self._spread is None else ()
        self.guided = {operand for node in rounding for operand in ours.read(node)}
        self._changed: set[Expr] = set()
        self._taken = set(theirs.given)
        self.index = Fingerprints((node, theirs.values[node]) for node in theirs.order)
        computed = (
            value for node, value in theirs.values.items() if not isinstance(node, Constant)
        )
        self._sizes = {value.size for value in computed if is_tensor(value)}
        self._codings = find_codings(ours.stepper)
        self.of: dict[Expr, ValueMatch] = {}
        self.settled: tuple[set[Expr], set[Expr]] = set(theirs.given), set(ours.given)
        # How many products in a row have had no match, up to each node.
        self._lost: dict[Expr, int] = {}
        self._layouts: dict[tuple[Shape, Shape], Layout] = {}
        self._inherited: dict[Expr, float] = {}
        for done, node in enumerate(ours.order, 1):
            self._pair(node)
            progress(done / len(ours.order))

    def like(
        self, node: Expr, value: Value, among: Container[Expr] | None = None
    ) -> list[ValueMatch]:
        """The matches that `node` would have if it held `value`, the nearest and earliest first."""
        if not is_tensor(value) or value.size not in self._sizes or is_text(value):
            return []
        coding = self._coding(node, value)
        shown = coding.decoded(value) if coding else value
        is_coarse = node in self.ours.quantised or bool(self.theirs.quantised)
        within = max(self.allowance.widest, self.limit(node) if is_coarse else 0)
        values, found = self.theirs.values, list[ValueMatch]()
        alike = [
            other
            for other in self.index.like(shown, min(max(within, 1e-4), RECOGNISABLE))
            if is_inexact(values[other]) == is_inexact(shown) and (among is None or other in among)
        ]
        plain = [other for other in alike if values[other].shape == shown.shape]
        for other in plain[:_MOST_ALIKE]:
            if _may_be_near(values[other], shown, within):
                found += self._match(node, value, Link(other, value.dtype, coding=coding))
        for other in () if found else _distinct(alike, values):
            found += self._laid_out(node, value, shown, Link(other, value.dtype, coding=coding))
        position = self.theirs.position
        return sorted(found, key=lambda t: (t.error.relative, position[t.link.counterpart]))

    def link(self, node: Expr, counterpart: Expr) -> Link:
        """How our `node` would stand for `counterpart`, as it lies."""
        value = self.ours.values[node]
        if not is_tensor(value):
            return Link(counterpart)
        return Link(counterpart, value.dtype, coding=self._coding(node, value))

    def judged(self, link: Link, value: Value) -> TensorError:
        """The error of `value`, which agrees if it is rounding or within the user's tolerance."""
        theirs, ours = link.side_by_side(self.theirs.values[link.counterpart], value)
        if (error := measure(theirs, ours)).agrees or error.absolute == np.inf:
            return error
        if (ruling := self._tolerance.ruling(theirs, ours)) is not None or not is_inexact(theirs):
            return replace(error, agrees=bool(ruling))
        while not (agrees := self._is_rounding(link, theirs, ours, error)):
            is_close = error.relative < _CLOSE_CALL * self.allowance.relative(link.counterpart)
            if not (is_close and self.allowance.sample_again()):
                break
        return replace(error, agrees=agrees)

    def is_near(self, node: Expr, link: Link, error: TensorError) -> bool:
        """Whether `error` leaves our `node` the tensor that `link` names."""
        is_coarse = node in self.ours.quantised or link.counterpart in self.theirs.quantised
        if is_coarse and error.relative <= self.limit(node):
            return True
        # Rounding may be beyond what an output is let off with.
        return error.agrees or SPOILT < error.relative <= self.allowance.relative(link.counterpart)

    def limit(self, node: Expr) -> float:
        """How far off our `node` may be, if it or its counterpart comes of quantised numbers."""
        if self._spread is not None:
            return min(self._spread.get(node, 0.0) + _LEAST_SPREAD, RECOGNISABLE)
        if node in self.guided:
            return RECOGNISABLE
        return min(_QUANTISATION + 2 * self._inherited.get(node, 0.0), RECOGNISABLE)

    def is_recognisable(self, node: Expr) -> bool:
        """False if what the codes have lost may leave our `node` unlike its counterpart."""
        return self._spread is None or self._spread.get(node, 0.0) < RECOGNISABLE

    def _is_rounding(self, link: Link, theirs: Array, ours: Array, error: TensorError) -> bool:
        if error.relative > min(SPOILT, self.allowance.relative(link.counterpart)):
            return False
        allowed = replace(link, coding=None).as_ours(
            self.allowance.absolute(link.counterpart), rounded=False
        )
        return bool((gaps(theirs, ours) <= allowed).all())

    def _laid_out(self, node: Expr, value: Array, shown: Array, link: Link) -> list[ValueMatch]:
        """Layers repeat, so the layout that last joined these shapes is tried before a search."""
        theirs = self.theirs.values[link.counterpart]
        if (usual := self._layouts.get(shapes := (theirs.shape, shown.shape))) and (
            found := self._match(node, value, replace(link, layout=usual))
        ):
            return found
        if (layout := find_layout(theirs, shown)) is None:
            return []
        self._layouts[shapes] = layout
        return self._match(node, value, replace(link, layout=layout))

    def _match(self, node: Expr, value: Array, link: Link) -> list[ValueMatch]:
        error = self.judged(link, value)
        return [ValueMatch(link, error)] if self.is_near(node, link, error) else []

    def _coding(self, node: Expr, value: Array) -> Coding | None:
        if (coding := self._codings.get(node)) is None:
            return None
        if node in self._unrounded_codes:
            return replace(coding, dtype=value.dtype)
        return coding if coding.dtype == value.dtype else None

    def _pair(self, node: Expr) -> None:
        values, inherited = self.ours.values, self._inherited
        if node not in self.ours.given and not self._changed.isdisjoint(
            sources := self.ours.stepper.operands(node)
        ):
            values[node] = self.ours.stepper.compute(node, [values[each] for each in sources])
            self._changed.add(node)
        value = values[node]
        inherited[node] = max((inherited[each] for each in self.ours.read(node)), default=0.0)
        before = (self._lost[o] for o in self.ours.read(node) if o not in self.settled[1])
        self._lost[node] = max(before, default=0) + (family_of(node) is Family.LINEAR)
        if not (found := self.like(node, value)):
            return
        is_loose = self._spread is not None and found[0].error.relative > 10 * _LEAST_SPREAD
        if is_loose and self._lost[node] > _MOST_LOST:
            return
        if not found[0].error.agrees and computes(node) and not is_quantised(node):
            # A residual sum is near its own operand, too.
            found.sort(key=lambda match: match.link.counterpart in self._taken)
        self.of[node] = best = found[0]
        inherited[node] = best.error.relative
        # A transpose by the wrong axes is some layout of the right tensor.
        if is_telling(value) and not (best.link.layout and only_rearranges(node)):
            self.settled[0].update(t.link.counterpart for t in found if t.error == best.error)
            self.settled[1].add(node)
            if isinstance(node, TupleGetItem) and node.index == 0:
                self.settled[1].add(node.tuple_value)
            if node in self.guided and not best.error.agrees:
                values[node] = best.link.as_ours(self.theirs.values[best.link.counterpart])
                inherited[node] = 0.0
                self._changed.add(node)
                self._taken.update(t.link.counterpart for t in found if t.error == best.error)


def is_telling(value: Value) -> bool:
    """Whether it is a tensor that another would not equal by chance, as one of zeros may."""
    if not is_tensor(value) or not value.size:
        return False
    return is_inexact(value) if value.size == 1 else bool((value != value.flat[0]).any())


def _may_be_near(theirs: Array, ours: Array, within: float) -> bool:
    if ours.size < 128 * _PROBES:
        return True
    at = np.arange(_PROBES) * 7919 % ours.size + ours.size // _PROBES * np.arange(_PROBES)
    return measure(*(t.flat[at % ours.size] for t in (theirs, ours))).relative <= 8 * within + 1e-3


def _distinct(nodes: list[Expr], values: dict[Expr, Value]) -> Iterator[Expr]:
    """The first few of `nodes`, leaving out views that lie just as an earlier one does."""
    seen = set()
    for node in nodes:
        if (key := tuple(map(str, values[node].__array_interface__.values()))) not in seen:
            seen.add(key)
            yield node
        if len(seen) == _MOST_LAID_OUT:
            return
