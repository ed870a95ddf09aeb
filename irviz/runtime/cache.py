"""Computed values, kept within a memory budget."""

from collections import OrderedDict
from collections.abc import Iterator, MutableMapping

from irviz.ir import Expr
from irviz.runtime.value import Value, size_in_bytes


class ValueCache(MutableMapping[Expr, Value]):
    """Drops the values used longest ago once they pass `budget` bytes. The newest always stays."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._entries: OrderedDict[Expr, tuple[Value, int]] = OrderedDict()
        self._bytes = 0

    def __getitem__(self, node: Expr) -> Value:
        self._entries.move_to_end(node)
        return self._entries[node][0]

    def __setitem__(self, node: Expr, value: Value) -> None:
        if node in self._entries:
            del self[node]
        size = size_in_bytes(value)
        self._entries[node] = value, size
        self._bytes += size
        while self._bytes > self.budget and len(self._entries) > 1:
            del self[next(iter(self._entries))]

    def __delitem__(self, node: Expr) -> None:
        self._bytes -= self._entries.pop(node)[1]

    def __contains__(self, node: object) -> bool:
        return node in self._entries

    def __iter__(self) -> Iterator[Expr]:
        return iter(list(self._entries))

    def __len__(self) -> int:
        return len(self._entries)

    def without(self, nodes: set[Expr]) -> "ValueCache":
        """A copy that lacks `nodes`. It is safe to call while another thread computes."""
        kept = ValueCache(self.budget)
        for node, (value, _) in self._entries.copy().items():
            if node not in nodes:
                kept[node] = value
        return kept
