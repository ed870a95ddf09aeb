"""Engines: what computes the tensors that a model is held against."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from irviz.debug.tolerance import typical_magnitude, widened
from irviz.ir import Array, Constant, Expr, IRModule, Var
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, is_tensor


class Engine:
    """The tensors of `module` on one set of inputs. `fetch` gives a node's, or None.

    One that `is_foreign` is another runtime or its dump, and cannot be run again on other
    operands. `name` is that of a runtime, as `compare` takes it.
    """

    def __init__(
        self, module: IRModule, fetch: Callable[[Expr], Value], *, is_foreign: bool, name: str = ""
    ) -> None:
        self.module, self.is_foreign, self.name = module, is_foreign, name
        self.stepper = Stepper(module)
        self._fetch = fetch
        self._nodes = set(self.stepper.order)

    def value(self, node: Expr | None) -> Value:
        """The value of `node`, or None if we have none."""
        value = self._fetch(node) if node is not None and node in self._nodes else None
        return None if isinstance(value, Failure) else value

    def tensor(self, node: Expr | None) -> Array | None:
        """The value of `node`, if it is a tensor that we have."""
        value = self.value(node)
        return value if is_tensor(value) else None

    def lookalikes(self, tensor: Array) -> Iterator[Expr]:
        """The computed nodes whose values have the shape of `tensor` and about its magnitude."""
        if self.is_foreign or tensor.dtype.kind in "OSUT":
            return
        entries = self._by_shape.get(tensor.shape, [])
        magnitude = typical_magnitude(widened(tensor))
        start = bisect_left(entries, magnitude * 0.99, key=lambda entry: entry[0])
        for other, node in entries[start : start + 64]:
            if other <= magnitude * 1.01:
                yield node

    @cached_property
    def _by_shape(self) -> dict[tuple[int, ...], list[tuple[float, Expr]]]:
        index = defaultdict(list)
        for node in self.stepper.order:
            tensor = None if isinstance(node, Constant | Var) else self.tensor(node)
            if tensor is not None and tensor.dtype.kind not in "OSUT":
                index[tensor.shape].append((typical_magnitude(widened(tensor)), node))
        return {shape: sorted(found, key=lambda entry: entry[0]) for shape, found in index.items()}
