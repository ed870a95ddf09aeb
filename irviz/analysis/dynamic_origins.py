"""Where every dynamic dimension comes from, found for all nodes in one sweep.

Each node gets a trail for each of its reasons: one for every symbol in its type, and for its
unknown dimensions one for every input and one for every other kind of cause. A trail is a linked
list that shares its tail with the operand's, so the work per node does not grow with the depth.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from irviz.analysis.inference import Inference
from irviz.ir import (
    ANY,
    UNKNOWN,
    Call,
    Constant,
    Expr,
    Fact,
    Function,
    If,
    Op,
    Operand,
    TensorType,
    Trait,
    TupleType,
    Type,
    Var,
    post_order,
)
from irviz.ir.dims import Dim, symbols_in
from irviz.ir.scopes import definitions
from irviz.ir.types import map_tensor_types, tensor_types_in


class Kind(StrEnum):
    """What makes a dimension dynamic."""

    INPUT = "input"
    DEFAULT = "default"
    DATA = "data"
    CONTROL_FLOW = "control flow"
    UNFOLDED = "unfolded"
    UNTYPED = "untyped"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Trail:
    """The way from `node` back to `origin`, where a dimension becomes dynamic."""

    node: Expr
    rest: Trail | None
    origin: Expr
    kind: Kind
    length: int = 1

    @classmethod
    def at(cls, origin: Expr, kind: Kind) -> Trail:
        """The trail that starts and ends at `origin`."""
        return cls(origin, None, origin, kind)

    def nodes(self) -> list[Expr]:
        """The nodes along it, ending with the origin."""
        trail: Trail | None = self
        nodes = []
        while trail is not None:
            nodes.append(trail.node)
            trail = trail.rest
        return nodes


@dataclass(frozen=True, slots=True)
class Symbol:
    """The reason that is a named dimension."""

    name: str


Trails = dict[Hashable, Trail]


class DynamicOrigins:
    """`shapes[node]` has the trails that explain the type of each node of `function`."""

    def __init__(self, function: Function, inference: Inference) -> None:
        self.shapes: dict[Expr, Trails] = {}
        self._inference = inference
        self._inputs = set(function.params)
        self._definitions = definitions(post_order(function))
        # Why a node's elements are unknown, in case they decide a shape further on.
        self._elements: dict[Expr, Trails] = {}
        self._holds_data: set[Expr] = set()
        for node in post_order(function, children=self._sources):
            self.shapes[node] = self._shape_trails(node)
            self._note_elements(node)

    def _sources(self, node: Expr) -> Sequence[Expr]:
        return (self._definitions[node],) if node in self._definitions else node.children

    def _inherited(
        self, node: Expr, shapes: Iterable[Expr] = (), elements: Iterable[Expr] = ()
    ) -> Trails:
        """The shortest trail for each reason that these operands have, led on to `node`."""
        shortest: Trails = {}
        for table, operands in ((self.shapes, shapes), (self._elements, elements)):
            for operand in operands:
                for reason, trail in table.get(operand, {}).items():
                    if reason not in shortest or trail.length < shortest[reason].length:
                        shortest[reason] = trail
        return {
            reason: Trail(node, trail, trail.origin, trail.kind, trail.length + 1)
            for reason, trail in shortest.items()
        }

    def _shape_trails(self, node: Expr) -> Trails:
        type_ = self._inference.type(node)
        symbols, has_unknown = _symbols(_dims(type_)), _has_unknown(type_)
        if not (symbols or has_unknown):
            return {}
        if node in self._inputs:
            reasons = [*symbols, *([node] if has_unknown else [])]
            return dict.fromkeys(reasons, Trail.at(node, Kind.INPUT))
        if _is_default(node):
            reasons = [*symbols, *([Kind.DEFAULT] if has_unknown else [])]
            return dict.fromkeys(reasons, Trail.at(node, Kind.DEFAULT))
        inherited = self._inherited(node, self._sources(node), _deciding_operands(node))
        trails = {reason: trail for reason, trail in inherited.items() if reason in symbols}
        if has_unknown or len(trails) < len(symbols):
            unknown = self._unknown_trails(node, inherited)
            trails |= unknown if has_unknown else {}
            for symbol in symbols:
                # A name that only the file declares stands for a dimension that is unknown.
                trails.setdefault(symbol, next(iter(unknown.values())))
        return trails

    def _unknown_trails(self, node: Expr, inherited: Trails) -> Trails:
        unknown = {key: trail for key, trail in inherited.items() if not isinstance(key, Symbol)}
        if (kind := self._own_cause(node)) is not None:
            is_sole_cause = kind is Kind.UNFOLDED
            return {**({} if is_sole_cause else unknown), kind: Trail.at(node, kind)}
        # Where a type rule has no formula in the symbols, fixing their inputs still helps.
        lost: Trails = {
            trail.origin if trail.kind is Kind.INPUT else trail.kind: trail
            for trail in inherited.values()
        }
        is_branching = isinstance(node, If | Var) or any(
            isinstance(part, Function) for part in node.children
        )
        if is_branching and (choice := self._inherited(node, (), node.children[:1])):
            lost |= {kind: trail for kind, trail in choice.items() if kind is Kind.DEFAULT}
        kind = Kind.CONTROL_FLOW if is_branching else Kind.UNFOLDED
        return unknown or lost or {kind: Trail.at(node, kind)}

    def _own_cause(self, node: Expr) -> Kind | None:
        """What would leave `node` dynamic even if all its operands had fixed shapes."""
        if node in self._inference.errors:
            return Kind.UNTYPED
        if not (isinstance(node, Call) and isinstance(node.op, Op)):
            return None
        if not node.op.is_known:
            return Kind.UNTYPED
        deciding = _deciding_operands(node)
        if not self._holds_data.isdisjoint(deciding):
            return Kind.DATA
        if deciding:
            is_known = all(self._inference.fact(part).value is not None for part in deciding)
            return Kind.UNFOLDED if is_known and Trait.HAS_STATIC_FORM in node.op.traits else None
        return Kind.DATA if self._stays_unknown_at_fixed_shapes(node) else None

    def _stays_unknown_at_fixed_shapes(self, call: Call) -> bool:
        def fixed(tensor: TensorType) -> Type:
            shape = tensor.known_shape
            return tensor.with_shape(shape and [d if isinstance(d, int) else 1 for d in shape])

        facts = [self._inference.fact(arg) for arg in call.args]
        types = [map_tensor_types(fact.type, fixed) for fact in facts]
        if any(map(_has_unknown, types)) or any(isinstance(arg, Function) for arg in call.args):
            return False
        operands = [
            Operand(fact if fact.type == type_ else Fact(type_))
            for fact, type_ in zip(facts, types, strict=True)
        ]
        trial = Call(call.op, operands, call.attrs)
        return _has_unknown(self._inference.type(trial)) and trial not in self._inference.errors

    def _note_elements(self, node: Expr) -> None:
        fact, sources = self._inference.fact(node), self._sources(node)
        if fact.value is not None:
            return
        if _is_default(node):
            self._elements[node] = {Kind.DEFAULT: Trail.at(node, Kind.DEFAULT)}
            return
        op = node.op if isinstance(node, Call) and isinstance(node.op, Op) else None
        measured = [part for at, part in enumerate(sources) if op and at in op.shape_operands]
        read = [part for at, part in enumerate(sources) if not (op and at in op.shape_operands)]
        elements = None if fact.elements is None else fact.dims
        if elements is not None and ANY not in elements:
            symbols = _symbols(elements)
            trails = self._inherited(node, measured, read).items()
            self._elements[node] = {reason: trail for reason, trail in trails if reason in symbols}
        elif _is_source_of_data(node, sources) or not self._holds_data.isdisjoint(read):
            self._holds_data.add(node)
        else:
            self._elements[node] = self._inherited(node, measured, read)


def reasons_for(dim: Dim, trails: Trails) -> Trails:
    """Those of a node's `trails` that explain one of its dimensions."""
    symbols = _symbols([dim])
    return {
        reason: trail
        for reason, trail in trails.items()
        if (reason in symbols if isinstance(reason, Symbol) else dim == ANY)
    }


def _is_default(node: Expr) -> bool:
    return isinstance(node, Constant) and bool(node.input_name)


def _is_source_of_data(node: Expr, sources: Sequence[Expr]) -> bool:
    is_random = isinstance(node, Call) and node.is_random
    return is_random or (isinstance(node, Var) and not sources)


def _deciding_operands(node: Expr) -> list[Expr]:
    if isinstance(node, Call) and isinstance(node.op, Op):
        return [node.args[at] for at in node.op.static_operands if at < len(node.args)]
    return []


def _dims(type_: Type) -> list[Dim]:
    return [dim for tensor in tensor_types_in(type_) for dim in tensor.known_shape or ()]


def _symbols(dims: Iterable[Dim]) -> dict[Hashable, None]:
    names = {name for dim in dims if not isinstance(dim, int) for name in symbols_in(dim)}
    return dict.fromkeys(map(Symbol, sorted(names)))


def _has_unknown(type_: Type) -> bool:
    if isinstance(type_, TupleType):
        return any(map(_has_unknown, type_.fields))
    tensors = tensor_types_in(type_)
    return type_ == UNKNOWN or any(not t.has_rank or ANY in t.shape for t in tensors)
