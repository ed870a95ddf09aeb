"""The interpreter, going through bodies a node at a time so that a watcher sees each."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from irviz.ir import Array, Call, Constant, Expr, Function, GlobalVar, Op, Trait, post_order
from irviz.ir.expr import traits_of
from irviz.runtime.machine import Closure, Machine, Task
from irviz.runtime.places import Place, Visit, Watcher
from irviz.runtime.schedule import Block
from irviz.runtime.value import Value


@dataclass(eq=False)
class WatchedMachine(Machine):
    """Without a `watcher`, it runs bodies as any machine does."""

    watcher: Watcher | None = None
    # The nodes that are being computed, each with the count of the bodies that it has run.
    _running: list[tuple[Place, Iterator[int]]] = field(default_factory=list)
    _recursions: dict[Expr, tuple[Place, Iterator[int]]] = field(default_factory=dict)
    _orders: dict[Block, list[Expr]] = field(default_factory=dict)

    def feed_defaults(self, given: Mapping[Expr, Value]) -> None:
        """Let bodies see the constants among `given` with those values."""
        self._fed_defaults = {node: given[node] for node in given if type(node) is Constant}

    def step_at(self, place: Place, block: Block, operands: Sequence[Value]) -> Value:
        """The value of one node."""
        with self._computing(place):
            return self.finish(self.step(block, place.node, operands))

    def moved(self, move: Callable[..., Array], tensors: Sequence[Array]) -> Array:
        result = move(*tensors)
        if self.watcher:
            self.watcher.see_move(move, tensors, result)
        return result

    def call(self, closure: Closure, arguments: Sequence[Value]) -> Task:
        body = closure.function.body
        is_first = self.watcher and body not in self._recursions and self._recurs(closure)
        if is_first:
            self._recursions[body] = self._running[-1][0], count()
        try:
            return (yield from super().call(closure, arguments))
        finally:
            if is_first:
                del self._recursions[body]

    def _evaluate(self, block: Block, target: Expr, given: Mapping[Expr, Value], *_: Any) -> Task:
        if (watcher := self.watcher) is None:
            return (yield from super()._evaluate(block, target, given))
        visit = Visit(self._inside(target), block, given)
        watcher.enter(visit)
        if not watcher.sees_nodes and all(chunk.jitted for chunk in block.chunk_of.values()):
            result = yield from super()._evaluate(block, target, given)
            watcher.leave(visit, result)
            return result
        if block not in self._orders:
            self._orders[block] = post_order(target, skip=given, children=block.operands)
        live, order = {**self._fed_defaults, **given}, self._orders[block]
        uses = Counter([target, *(operand for node in order for operand in block.operands(node))])
        for node in order:
            place, sources = Place(node, visit.place.calls, visit.place.trips), block.operands(node)
            operands = [live[source] for source in sources]
            if node in live:
                pass  # A constant whose default is fed.
            elif isinstance(node, Call) and isinstance(node.op, Op):
                live[node] = watcher.compute(node, operands, partial(self.step_at, place, block))
            else:
                with self._computing(place):
                    live[node] = yield from self.step(block, node, operands)
            watcher.see(place, dict(zip(sources, operands, strict=True)), live[node])
            uses.subtract(sources)
            for source in {source for source in sources if not uses[source]}:
                del live[source]
        watcher.leave(visit, live[target])
        return live[target]

    @contextmanager
    def _computing(self, place: Place) -> Iterator[None]:
        self._running.append((place, count()))
        try:
            yield
        finally:
            self._running.pop()

    def _inside(self, body: Expr) -> Place:
        caller, trips = self._recursions.get(body, self._running[-1])
        is_loop = body in self._recursions or Trait.LOOPS in traits_of(caller.node)
        named, self.named_trip = self.named_trip, None
        trip = (next(trips) if named is None else named,) if is_loop else ()
        return Place(body, (*caller.calls, caller.node), caller.trips + trip)

    def _recurs(self, closure: Closure) -> bool:
        def reached(node: Expr) -> Sequence[Expr]:
            is_global = isinstance(node, GlobalVar) and node in self.module
            return (self.module[node],) if is_global else node.children  # type: ignore[index]

        function: Function = closure.function
        if any(value is closure for value in closure.captured.values()):
            return True
        return len(self.module.functions) > 1 and function in post_order(
            function.body, children=reached
        )
