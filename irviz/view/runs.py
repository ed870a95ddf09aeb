"""The values of a node that may run many times, in a loop or a function, one run after another."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence

from irviz import runtime
from irviz.debug.engine import stream
from irviz.debug.nodes import remark_on
from irviz.ir import Call, Expr, Function, GlobalVar, If, Var, post_order
from irviz.ir.errors import RunError
from irviz.runtime.cache import ABSENT
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.places import Place, Visit, Watcher
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, size_in_bytes
from irviz.view.memory import make_room_for

_KEPT_BYTES = 64 * 2**20


class Runs:
    """Where `node` ran, in `places`. Values are kept around one run, and else computed again."""

    def __init__(self, values: runtime.Values, function: str, node: Expr) -> None:
        self._values, self._function, self._node = values, function, node
        self._lock = threading.Lock()
        self._seen: _Recorder | None = None

    def places(self, cancelled: threading.Event) -> Sequence[Place]:
        """The place of each run, in order."""
        with self._lock:
            self._seen = self._seen or self._record(0, cancelled)
            return self._seen.places

    def value(self, run: int, cancelled: threading.Event) -> Value:
        """The value in one run, or a Failure."""
        with self._lock:
            if self._seen is None or run not in self._seen.kept:
                self._seen = self._record(run, cancelled)
            return self._seen.kept[run]

    def remark(self, run: int) -> str:
        """What its op says of that run, once `places` has been asked."""
        return self._seen.remarks.get(run, "") if self._seen else ""

    def _record(self, around: int, cancelled: threading.Event) -> _Recorder:
        values, node = self._values, self._node
        given = bind_inputs(values.module[self._function], values.inputs)
        stepper = Stepper(values.module, given, function=self._function)
        functions = {each for each in stepper.order if _is_function(stepper, each)}
        data = set(stepper.order) - functions

        def inside(outer: Expr) -> Sequence[Expr]:
            if isinstance(outer, GlobalVar) and outer in values.module:
                return (values.module[outer],)
            parts = stepper.operands(outer) if isinstance(outer, Var) else outer.children
            return [part for part in parts if part not in data]

        holders = {
            each: within
            for each in stepper.order
            if isinstance(each, Call | If) and node in (within := post_order(each, children=inside))
        }
        within = next(iter(holders.values()), [])
        owner = next((f for f in within if isinstance(f, Function) and node in f.params), None)
        recorder = _Recorder(node, owner, around, cancelled)

        def known(each: Expr) -> Value:
            if each in holders or each in functions:
                return ABSENT
            try:
                return values.compute(
                    each, cancel=cancelled, progress=lambda *_: make_room_for(values)
                )
            except runtime.CancelledError:
                raise
            except RunError as error:
                return Failure(each, error)

        def compute(each: Expr, operands: Sequence[Value]) -> Value:
            return stepper.compute(each, operands, recorder)

        for _, result in stream(stepper, holders, known, compute):
            recorder.heed_cancel()
            if isinstance(result, Failure) and not recorder.places:
                raise RunError(f"its body cannot be run: {result.error}")
        if not recorder.places:
            raise RunError("with these inputs, its branch, loop or function does not run")
        return recorder


def _is_function(stepper: Stepper, node: Expr) -> bool:
    """A function's value belongs to the machine that made it, so no other run can supply it."""
    while isinstance(node, Var) and (bound := stepper.operands(node)):
        (node,) = bound
    return isinstance(node, Function | GlobalVar)


class _Recorder(Watcher):
    """Notes each run of `node`. If that is a parameter, `owner` is its function."""

    def __init__(
        self, node: Expr, owner: Function | None, around: int, cancelled: threading.Event
    ) -> None:
        self._node, self._owner, self._around, self._cancelled = node, owner, around, cancelled
        self.places: list[Place] = []
        self.kept: dict[int, Value] = {}
        self.remarks: dict[int, str] = {}
        self._bytes = 0

    def heed_cancel(self) -> None:
        if self._cancelled.is_set():
            raise runtime.CancelledError("the request was cancelled")

    def enter(self, visit: Visit) -> None:
        self.heed_cancel()
        self.sees_nodes = self._node in visit.block and self._node not in visit.given
        is_body = self._owner is not None and visit.place.node is self._owner.body
        if is_body and not isinstance(visit.place.calls[-1], If):
            self._note(visit.place, visit.given[self._node])

    def see(self, place: Place, operands: Mapping[Expr, Value], value: Value) -> None:
        if place.node is self._node:
            self.remarks[len(self.places)] = remark_on(place.node, operands.get)
            self._note(place, value)

    def _note(self, place: Place, value: Value) -> None:
        run = len(self.places)
        self.places.append(place)
        # Half of the room is for the runs before the one asked for, and half for those after it.
        if run <= self._around or self._bytes < _KEPT_BYTES:
            self.kept[run] = value
            self._bytes += size_in_bytes(value)
        while run <= self._around and self._bytes > _KEPT_BYTES / 2 and len(self.kept) > 1:
            self._bytes -= size_in_bytes(self.kept.pop(next(iter(self.kept))))
