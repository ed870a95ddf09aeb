"""Computes one node at a time, on whatever operand values the caller chooses."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence

from irviz.analysis.widening import converting_second
from irviz.ir import Call, Expr, IRModule, Op, post_order
from irviz.ir.interrupts import uninterrupted
from irviz.runtime.places import Place, Visit, Watcher
from irviz.runtime.value import Failure, Value, to_host


class Stepper:
    """The nodes that `result`, that of `function`, depends on, in `order`, operands first.

    An If, or a call of a function, is one node. The operands of an If or a function are the outer
    values that it uses. Bodies see the defaults that `given` replaces with their new values.
    """

    def __init__(
        self, module: IRModule, given: Mapping[Expr, Value] | None = None, *, function: str = "main"
    ) -> None:
        with uninterrupted():
            from irviz.runtime.machine import block_of
            from irviz.runtime.watched_machine import WatchedMachine

        self.module = module
        self._machine = WatchedMachine(module)
        self._machine.feed_defaults(given or {})
        self._open(Visit(Place(module[function].body), block_of(module[function]), {}))

    def inside(self, visit: Visit) -> Stepper:
        """The stepper for a body that a watcher was told of."""
        inner = copy.copy(self)
        inner._open(visit)
        return inner

    def seed_with(self, names: Mapping[Expr, str]) -> None:
        """Let these names, not their own, seed the random numbers of nodes."""
        self._machine.seed_names = dict(names)

    def operands(self, node: Expr) -> Sequence[Expr]:
        """The nodes whose values `node` needs."""
        return () if node in self._visit.given else self._visit.block.operands(node)

    def downstream(self, node: Expr) -> set[Expr]:
        """`node`, and the nodes that depend on it."""
        found = {node}
        for each in self.order:
            if not found.isdisjoint(self.operands(each)):
                found.add(each)
        return found

    def place(self, node: Expr) -> Place:
        """Where one of these nodes is."""
        return Place(node, self._visit.place.calls, self._visit.place.trips)

    def compute(
        self, node: Expr, operands: Sequence[Value], watcher: Watcher | None = None
    ) -> Value:
        """The value of `node` on these operands, or a Failure. `watcher` sees into its bodies."""
        self._machine.watcher = watcher
        try:
            return self._machine.step_at(self.place(node), self._visit.block, to_host([*operands]))
        finally:
            self._machine.watcher = None

    def product(self, node: Call, operands: Sequence[Value]) -> Value:
        """As `compute`, for an op whose second operand is to be widened to its first's dtype.

        The program does that itself, a block at a time if it multiplies by a large matrix.
        """
        from irviz_kernels.device import on_cpu

        assert isinstance(node.op, Op)
        try:
            with on_cpu():
                op = converting_second(node.op)
                return self._machine.apply(op, to_host([*operands]), node.attrs)
        except Exception as error:
            return Failure(node, error)

    def _open(self, visit: Visit) -> None:
        self._visit, self.result = visit, visit.place.node
        self.order = post_order(self.result, children=self.operands)
