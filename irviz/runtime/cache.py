"""Computed values, kept within a memory budget."""

from collections import OrderedDict
from collections.abc import Iterable

import numpy as np

from irviz.ir import Expr
from irviz.runtime.value import Value, is_lasting, size_in_bytes


class ValueCache:
    """Drops the values used longest ago once they pass `budget` bytes. The newest always stays."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._values: OrderedDict[Expr, Value] = OrderedDict()
        self._bytes = 0

    def __contains__(self, node: Expr) -> bool:
        return node in self._values

    def __getitem__(self, node: Expr) -> Value:
        self._values.move_to_end(node)
        return self._values[node]

    def __len__(self) -> int:
        return len(self._values)

    def add(self, pairs: Iterable[tuple[Expr, Value]]) -> None:
        """Keep the value of each node, if a later computation would give it too."""
        values = self._values
        for node, value in pairs:
            if node in values:
                self._bytes -= size_in_bytes(values.pop(node))
            if type(value) is np.ndarray:
                values[node] = value
                self._bytes += value.nbytes
            elif is_lasting(value):
                values[node] = value
                self._bytes += size_in_bytes(value)
        while self._bytes > self.budget and len(values) > 1:
            self._bytes -= size_in_bytes(values.popitem(last=False)[1])

    def without(self, nodes: set[Expr]) -> "ValueCache":
        """A copy that lacks `nodes`. It is safe to call while another thread computes."""
        kept = ValueCache(self.budget)
        kept.add(pair for pair in self._values.copy().items() if pair[0] not in nodes)
        return kept
