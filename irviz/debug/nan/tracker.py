"""Follows each NaN and Inf from the node that makes it, through bodies too."""

import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from irviz.debug.nan.subnormals import with_subnormals
from irviz.debug.nan.taints import Probe, Taint, Taints, minus_inf, not_finite, tensors_in
from irviz.debug.nodes import remark_on
from irviz.ir import Array, Call, Constant, Expr, If, Op
from irviz.ir.expr import traits_of
from irviz.ir.traits import Trait
from irviz.ir.traversal import has_bodies
from irviz.runtime.places import Place, Visit, Watcher
from irviz.runtime.value import Failure, Value

Run = Callable[[Sequence[Value]], Value]
# Each taint on a stack takes a mask of its size, so only so many of one node's are kept apart.
_MOST_APART = 16


@dataclass(frozen=True)
class Outbreak:
    """Where `count` of `size` elements became `what`, such as "NaN and Inf".

    `held` has the operands that were not finite, each with what it held. In a body,
    `operands` keeps the values that a later trip would replace. `remark` is the op's own.
    """

    place: Place
    what: str
    count: int
    size: int
    held: Mapping[Expr, str]
    operands: Sequence[Value] = ()
    remark: str = ""


@dataclass
class _Frame:
    """One run of a body."""

    place: Place
    value_of: Callable[[Expr], Value]
    values: dict[Expr, Value] = field(default_factory=dict)


class Tracker(Watcher):
    """`faults` are in the order of the run, and `harmful` has the taints that did harm.

    A fault that is `blurred` also stands for those that its node makes on later trips.
    Taints go with the array object, so tuples, calls and branches pass them on unaided.
    """

    def __init__(self, body: Expr, value_of: Callable[[Expr], Value]) -> None:
        self.faults: list[Outbreak] = []
        self.harmful: set[Taint] = set()
        self.blurred: set[int] = set()
        self.has_mended = False
        self._taints: dict[int, Taints] = {}
        self._frames = [_Frame(Place(body), value_of)]

    def taints_in(self, value: Value) -> set[Taint]:
        """The taints on any tensor of `value`."""
        return {taint for t in tensors_in(value) for taint in self._taints.get(id(t), ())}

    def admit(self, node: Expr, value: Value) -> None:
        """Take a value that no op made. What is not finite in it is a fault, but for a mask."""
        for tensor in tensors_in(value):
            if id(tensor) not in self._taints:
                new = not_finite(tensor) & ~minus_inf(tensor)
                self._mark(tensor, self._fault(node, tensor, new, ()))

    def enter(self, visit: Visit) -> None:
        values = dict(visit.given)
        self._frames.append(_Frame(visit.place, values.get, values))

    def see(self, place: Place, operands: Mapping[Expr, Value], value: Value) -> None:
        self._frames[-1].values[place.node] = value
        if isinstance(place.node, If):
            self.harmful |= self.taints_in(operands[place.node.cond])

    def see_move(self, move: Callable[..., Array], tensors: Sequence[Array], result: Array) -> None:
        kinds: dict[tuple[Expr, bool], list[Taint]] = {}
        kept: dict[Taint, Taint] = {}
        for taint in sorted(self.taints_in(list(tensors))):
            alike = kinds.setdefault((self.faults[taint.fault].place.node, taint.is_finite), [])
            if len(alike) < _MOST_APART:
                alike.append(taint)
            else:
                self.blurred.add(alike[-1].fault)
            kept[taint] = alike[-1]
        masks = {t: [np.broadcast_to(False, x.shape) for x in tensors] for t in {*kept.values()}}
        for number, tensor in enumerate(tensors if kept else ()):
            for taint, mask in self._taints.get(id(tensor), {}).items():
                masks[kept[taint]][number] = np.asarray(masks[kept[taint]][number] | mask)
        moved = {taint: move(*each) for taint, each in masks.items()}
        self._mark(result, {taint: mask for taint, mask in moved.items() if mask.any()})

    def leave(self, visit: Visit, result: Value) -> None:
        self._frames.pop()
        if visit.place.trips:
            self._note_conditions(result)

    def compute(self, node: Expr, operands: Sequence[Value], op: Run) -> Value:
        assert isinstance(node, Call)
        if not has_bodies(node):
            return self.follow(node, operands, op(operands), op)
        if Trait.BRANCHES in traits_of(node):
            self.harmful |= self.taints_in(operands[0])
        self._note_conditions(operands)
        result = op(operands)
        if isinstance(result, Failure):
            self.harmful |= self.taints_in(operands)
        return result

    def follow(self, call: Call, operands: Sequence[Value], result: Value, run: Run) -> Value:
        """Taint the `result` of an op. Returns it, mended if a lost subnormal spoilt it."""
        assert isinstance(call.op, Op)
        read = [each for n, each in enumerate(operands) if n not in call.op.shape_operands]
        if isinstance(result, Failure):
            self.harmful |= self.taints_in(read)
            return result
        taints, tensors = sorted(self.taints_in(read)), list(tensors_in(result))
        if not tensors or (not taints and not any(not_finite(tensor).any() for tensor in tensors)):
            return result
        probe = Probe(call, run, operands, tensors)
        plain = probe.without_specials()
        found: list[dict[Taint, Array]] = [{} for _ in tensors]
        for taint in taints:
            self._pass_on(taint, probe, plain, list(tensors_in(read)), found)
        is_spelled = any(minus_inf(tensor).any() for tensor in _attributes(call))
        for index, (tensor, own) in enumerate(zip(tensors, found, strict=True)):
            if id(tensor) in self._taints:
                continue
            # A -inf is new only if ordinary operands would give it too. Else it is a mask's.
            is_mask = minus_inf(tensor) & (is_spelled or not plain or ~not_finite(plain[index]))
            new = not_finite(tensor) & ~is_mask & ~_covered(own, is_finite=False)
            mended = result
            if new.any() and Trait.FLUSHES_SUBNORMALS not in call.op.traits:
                mended = with_subnormals(call, result, self._frames[-1].value_of)
            if mended is not result:
                self.has_mended = True
                return self.follow(call, operands, mended, run)
            self._mark(tensor, own | self._fault(call, tensor, new, operands))
        return result

    def _pass_on(
        self,
        taint: Taint,
        probe: Probe,
        plain: Sequence[Array] | None,
        read: Sequence[Array],
        found: Sequence[dict[Taint, Array]],
    ) -> None:
        assert isinstance(probe.call.op, Op)
        masks = {id(t): self._taints[id(t)][taint] for t in read if taint in self.taints_in(t)}
        is_mask = False
        if not taint.is_finite and Trait.IGNORES_MINUS_INF in probe.call.op.traits:
            elements = np.concatenate(
                [t[masks[id(t)]].astype(complex) for t in read if id(t) in masks]
            )
            # A model may spell out +inf as a mask for a minimum. One that it computes overflowed.
            is_spelled = self.faults[taint.fault].held and not np.isnan(elements).any()
            is_mask = bool(is_spelled or (elements == -np.inf).all())
        ends = is_mask or (not taint.is_finite and probe.is_test)
        reached = probe.reached(taint, masks, plain)
        for tensor, mask, own in zip(probe.results, reached, found, strict=True):
            special = np.asarray(False) if taint.is_finite else not_finite(tensor)
            # The NaN of a row that is all masked is the fault of the op that takes the mask.
            parts = {False: special & ((tensor == tensor) | (not is_mask))}
            parts[True] = ~special & (not ends)
            for is_finite, part in parts.items():
                key = Taint(is_finite, taint.fault)
                # Of two faults that reach an element the earlier is blamed, so only it is kept.
                earlier = {each: own[each] for each in own if each < key}
                if (kept := mask & part & ~_covered(earlier, is_finite)).any():
                    own[key] = np.asarray(kept | own.get(key, False))

    def _fault(
        self, node: Expr, tensor: Array, new: Array, operands: Sequence[Value]
    ) -> dict[Taint, Array]:
        if not new.any():
            return {}
        sources = zip(node.children, operands, strict=False)
        specials = [(arg, t[not_finite(t)]) for arg, value in sources for t in tensors_in(value)]
        specials += [(node, t[not_finite(t)]) for t in _attributes(node)]
        held = {source: _named(found) for source, found in specials if found.size}
        around = self._frames[-1].place
        place, kept = Place(node, around.calls, around.trips), operands if around.calls else ()
        what = _named(tensor[new])
        remark = remark_on(node, dict(zip(node.children, operands, strict=False)).get)
        self.faults.append(Outbreak(place, what, int(new.sum()), tensor.size, held, kept, remark))
        return {Taint(False, len(self.faults) - 1): np.asarray(new)}

    def _mark(self, tensor: Array, taints: Taints) -> None:
        if taints:
            self._taints[id(tensor)] = taints
            weakref.finalize(tensor, self._taints.pop, id(tensor))

    def _note_conditions(self, value: Value) -> None:
        """A fault that steers a branch or a loop has done harm, whatever becomes of the values."""
        self.harmful |= self.taints_in([t for t in tensors_in(value) if _is_condition(t)])


def _named(specials: Array) -> str:
    is_nan, is_low = specials != specials, specials == -np.inf
    kinds = {"NaN": is_nan, "Inf": ~is_nan & ~is_low, "-Inf": is_low}
    return " and ".join(name for name, found in kinds.items() if found.any())


def _covered(taints: Taints, is_finite: bool) -> Array:
    masks = [mask for taint, mask in taints.items() if taint.is_finite == is_finite]
    return np.asarray(np.logical_or.reduce(masks, dtype=bool))


def _attributes(node: Expr) -> Iterable[Array]:
    """The numbers that a call spells out, as when it fills a tensor."""
    attrs = node.attrs.values() if isinstance(node, Call) else ()
    spelled = (each for each in attrs if isinstance(each, Constant | float))
    return [each.array if isinstance(each, Constant) else np.array(each) for each in spelled]


def _is_condition(tensor: Array) -> bool:
    return tensor.size == 1 and tensor.dtype == bool
