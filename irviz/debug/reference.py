"""The side of a comparison whose tensors are taken as given."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from irviz.debug.tolerance import typical_magnitude, widened
from irviz.ir import Array, Constant, Expr, IRModule, Var
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, is_tensor


class Reference:
    """Tensors by node. `fetch` gives a node's value, or None if it has none.

    For tensors dumped by another runtime, `module` is the graph on the other side, whose nodes
    they were matched to by name.
    """

    def __init__(
        self,
        module: IRModule,
        fetch: Callable[[Expr], Value],
        *,
        is_dump: bool,
        is_onnx_runtime: bool = False,
    ) -> None:
        self.module = module
        self.is_dump, self.is_onnx_runtime = is_dump, is_onnx_runtime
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
        if self.is_dump or tensor.dtype.kind in "OSUT":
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
