"""Every value of a function on given inputs, computed when asked for."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from irviz import text
from irviz.ir import Constant, Expr, Function, IRModule, Var, post_order
from irviz.ir.errors import NotFoundError, RunError
from irviz.ir.interrupts import uninterrupted
from irviz.runtime.cache import ABSENT, ValueCache
from irviz.runtime.errors import reported
from irviz.runtime.inputs import bind_inputs, check_inputs
from irviz.runtime.value import Failure, Value, map_arrays, read_only

# With each numbering, the nodes that have been asked for by name.
_numberings: WeakKeyDictionary[Function, tuple[text.Numbering, dict[str, Expr]]] = (
    WeakKeyDictionary()
)


class Values(Mapping[int | str, Value]):
    """A lazy mapping from ID or tensor name to a read-only array. Iterates over the IDs.

    Asking for a value runs only the chunks that it needs. Any thread may ask. A node inside a
    function or a loop has the value from the last time that it ran.
    """

    def __init__(
        self,
        module: IRModule,
        feed: Mapping[str, Any] | None,
        *,
        function: str,
        fallback: bool,
        cache_bytes: int,
    ) -> None:
        self.module = module
        self.inputs = check_inputs(module, feed, function=function)
        self._given = bind_inputs(module[function], self.inputs)
        self.numbering, self._named = _numbering_of(module[function])
        self._function = function
        self._fallback = fallback
        self._cache = ValueCache(cache_bytes)
        self._elsewhere: set[Expr] = set()
        self._lock = threading.RLock()

    def __getitem__(self, key: int | str) -> Value:
        return self.compute(key)

    def __contains__(self, key: Any) -> bool:
        try:
            self.numbering.resolve(key)
        except NotFoundError:
            return False
        return True

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.numbering.exprs)

    def __repr__(self) -> str:
        return f"<values of {len(self)} expressions, by ID or name; {len(self._cache)} in memory>"

    def compute(
        self,
        key: int | str | Expr,
        *,
        cancel: threading.Event | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Value:
        """The value for `key`. Between chunks it heeds `cancel` and calls `progress(n, of)`."""
        node = self._node(key)
        if type(node) is Constant:
            if node in self._given:
                return self._given[node]
            return node.array
        if (value := self._cache.get(node)) is ABSENT:
            with self._lock:
                value = self._run(node, cancel, progress)
        if type(value) is np.ndarray:
            return read_only(value)
        if isinstance(value, Failure):
            raise reported(value, self.module)
        return map_arrays(value, read_only)

    def compile_ahead(self, cancel: threading.Event | None = None) -> None:
        """Start to compile, on other threads, what the outputs need. Nothing is computed."""
        with uninterrupted():
            from irviz.runtime.machine import block_of
            from irviz.runtime.planner import Planner

        function, planner = self.module[self._function], Planner(self.module, cancel=cancel)
        planner.evaluate(block_of(function), function.body, self._given)

    @property
    def held_bytes(self) -> int:
        """The memory that the values take now."""
        return self._cache.held_bytes

    def shrink_to(self, size: int) -> None:
        """Drop the values used longest ago, down to `size` bytes, unless one is being computed."""
        if self._lock.acquire(blocking=False):
            try:
                self._cache.make_room(self._cache.budget - size)
            finally:
                self._lock.release()

    def engine(self, key: int | str | Expr) -> str:
        """What computed the value for `key`: "jax", or "onnxruntime" for an op with no kernel."""
        node = self._node(key)
        source = getattr(node, "tuple_value", node)
        return "onnxruntime" if source in self._elsewhere else "jax"

    def with_inputs(self, feed: Mapping[str, Any]) -> Values:
        """The values on other inputs. Those that no changed input reaches are kept."""
        other = copy.copy(self)
        other.inputs = check_inputs(self.module, feed, function=self._function)
        function = self.module[self._function]
        old, new = self._given, bind_inputs(function, other.inputs)
        other._given = new
        stale = {node for node in old | new if not _same(old.get(node), new.get(node))}
        order = post_order(self.module.functions.values())
        # A let variable or a callee's parameter has no edge to its value: any change may reach it.
        if stale:
            stale |= {node for node in order if isinstance(node, Var)} - set(function.params)
        for node in order:
            if any(child in stale for child in node.children):
                stale.add(node)
        other._cache = self._cache.without(stale)
        other._lock = threading.RLock()
        return other

    def _node(self, key: int | str | Expr) -> Expr:
        """An expression is its own key, since one in a called function has no ID here."""
        if not isinstance(key, str):
            return key if isinstance(key, Expr) else self.numbering.resolve(key)
        if key not in self._named:
            self._named[key] = self.numbering.resolve(key)
        return self._named[key]

    def _run(
        self,
        node: Expr,
        cancel: threading.Event | None,
        progress: Callable[[int, int], None] | None,
    ) -> Value:
        if (value := self._cache.get(node)) is not ABSENT:
            return value  # Another thread has just computed it.
        with uninterrupted():
            from irviz.runtime.machine import Machine, block_of

        function = self.module[self._function]
        block = block_of(function)
        machine = Machine(self.module, self._fallback, cancel, elsewhere=self._elsewhere)
        if node in block:
            return machine.evaluate(block, node, self._given, self._cache, progress)
        seen: dict[Expr, Value] = {}
        machine.observe = lambda expr, value: seen.update({expr: value}) if expr is node else None
        result = machine.evaluate(block, function.body, self._given, None, progress)
        if node in seen:
            self._cache.add(seen.items())
            return seen[node]
        if isinstance(result, Failure):
            return result
        cause = "with these inputs, its branch or function does not run, or does not need it"
        return Failure(node, RunError(cause))


def _numbering_of(function: Function) -> tuple[text.Numbering, dict[str, Expr]]:
    if function not in _numberings:
        # A numbering of the function itself would keep it, and so this entry, alive.
        _numberings[function] = text.number(function.replace()), {}
    return _numberings[function]


def _same(old: Value, new: Value) -> bool:
    if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray)):
        return False
    return old.shape == new.shape and old.dtype == new.dtype and old.tobytes() == new.tobytes()
