"""A run with the trips of some loops written out, so that the tensors in them can pair by value."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from irviz.debug.by_value.whole_runs import WholeRun
from irviz.ir import (
    Array,
    Call,
    Constant,
    Expr,
    Family,
    Function,
    IRModule,
    Op,
    Trait,
    Tuple,
    TupleGetItem,
    post_order,
)
from irviz.runtime.places import Place, Visit, Watcher
from irviz.runtime.value import Failure, Value, is_tensor

# What a loop does between its trips: it takes a row, or stacks them.
_MOVE = Op(
    "(between trips)",
    kernel=lambda *tensors, move: move(*tensors),
    eager=True,
    family=Family.LAYOUT,
    traits=Trait.MOVES_ELEMENTS,
)
_MOST_NODES = 10_000


@dataclass
class Unrolled:
    """`nodes` has the new node for each old one, and `places` where each new one really is.

    `path` has, for each run of a body, its position among the bodies of its call, and its trip.
    """

    module: IRModule
    nodes: dict[Expr, Expr] = field(default_factory=dict)
    places: dict[Expr, Place] = field(default_factory=dict)
    path: list[tuple[int, ...]] = field(default_factory=list)


def unrolled(
    run: WholeRun, calls: Collection[Expr], places: Mapping[Expr, Place]
) -> Unrolled | None:
    """`run` with the bodies that ran in place of `calls`. None if one fails or is too long.

    `places` are those of its own nodes, if it was unrolled itself.
    """
    result, main = Unrolled(run.module), run.module["main"]
    nodes = result.nodes
    for old in post_order(main.body, children=_operands):
        place = places.get(old, Place(old))
        if old in calls:
            writer, operands = _Writer(old, place, result), [run.values[a] for a in old.children]
            for operand, value in zip(old.children, operands, strict=True):
                writer.hold(value, nodes[operand])
            value = run.stepper.compute(old, operands, writer)
            if writer.size > _MOST_NODES or isinstance(value, Failure):
                return None
            nodes[old] = writer.node_for(value)
        elif isinstance(old, TupleGetItem) and isinstance(whole := nodes[old.tuple_value], Tuple):
            nodes[old] = whole.fields[old.index]
        else:
            nodes[old] = _copied(old, nodes)
        result.places.setdefault(nodes[old], place)
    result.module = IRModule(
        {**dict(run.module.items()), "main": main.replace(body=nodes[main.body])}
    )
    return result


class _Writer(Watcher):
    """Copies a body for each of its runs. It knows a tensor by its array, which it keeps alive."""

    sees_nodes = False

    def __init__(self, call: Expr, place: Place, into: Unrolled) -> None:
        self._bodies = [each.body for each in call.children if isinstance(each, Function)]
        self._place, self._into = place, into
        self._held: dict[int, tuple[Value, Expr]] = {}
        self._depth = self.size = 0

    def hold(self, value: Value, node: Expr) -> None:
        self._held[id(value)] = value, node
        self._into.places.setdefault(node, self._place)
        if isinstance(value, tuple) and isinstance(node, Tuple):
            for item, part in zip(value, node.fields, strict=True):
                self.hold(item, part)

    def node_for(self, value: Value) -> Expr:
        if isinstance(value, tuple):
            return Tuple(list(map(self.node_for, value)))
        if id(value) not in self._held:
            self.hold(value, Constant(value) if is_tensor(value) else Tuple([]))
        return self._held[id(value)][1]

    def enter(self, visit: Visit) -> None:
        self._depth += 1

    def see_move(self, move: Callable[..., Array], tensors: Sequence[Array], result: Array) -> None:
        if not self._depth and self.size <= _MOST_NODES:
            self.hold(result, _MOVE(*map(self.node_for, tensors), move=move))

    def leave(self, visit: Visit, result: Value) -> None:
        self._depth -= 1
        if self._depth or self.size > _MOST_NODES:
            return
        body, outer = visit.place.node, self._place
        calls, trips = (*outer.calls, outer.node), outer.trips + visit.place.trips
        nodes = {param: self.node_for(value) for param, value in visit.given.items()}
        for old in post_order(body, skip=visit.given, children=_operands):
            if old not in nodes:
                nodes[old] = _copied(old, nodes)
                self._into.places[nodes[old]] = Place(old, calls, trips)
        self.size += len(nodes)
        self._into.path.append((self._bodies.index(body), *visit.place.trips))
        self.hold(result, nodes[body])


def _operands(node: Expr) -> Sequence[Expr]:
    return () if isinstance(node, Function) else node.children


def _copied(node: Expr, nodes: Mapping[Expr, Expr]) -> Expr:
    """A new node comes after all that were made before it, so the order is that of the run."""
    if not _operands(node):
        return node
    operands = [nodes[each] for each in node.children]
    if isinstance(node, Call) and isinstance(node.op, Op):
        return Call(node.op, operands, node.attrs, span=node.span)
    return node.rebuilt(operands)
