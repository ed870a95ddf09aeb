"""Computed values, kept within a memory budget."""

import ctypes
import platform
from collections import OrderedDict
from collections.abc import Iterable

import numpy as np

from irviz.ir import Expr
from irviz.runtime.value import Value, is_lasting, size_in_bytes

# None is a value: ONNX's empty optional.
ABSENT = object()
_BYTES_BETWEEN_TRIMS = 16 * 2**20


class ValueCache:
    """Drops the values used longest ago once they pass `budget` bytes. The newest always stays.

    Unless it `trims`, what they took stays with the process, where the next values find it sooner.
    """

    def __init__(self, budget: int, *, trims: bool = True) -> None:
        self.budget, self._trims = budget, trims
        self._values: OrderedDict[Expr, Value] = OrderedDict()
        self.held_bytes = 0
        self._dropped = 0

    def get(self, node: Expr) -> Value:
        """The value of `node`, or ABSENT. It is safe to call while another thread computes."""
        try:
            self._values.move_to_end(node)
            return self._values[node]
        except KeyError:
            return ABSENT

    def __len__(self) -> int:
        return len(self._values)

    def add(self, pairs: Iterable[tuple[Expr, Value]]) -> None:
        """Keep the value of each node, if a later computation would give it too."""
        values = self._values
        for node, value in pairs:
            if node in values:
                self.held_bytes -= size_in_bytes(values.pop(node))
            if type(value) is np.ndarray:
                values[node] = value
                self.held_bytes += value.nbytes
            elif is_lasting(value):
                values[node] = value
                self.held_bytes += size_in_bytes(value)
        self.make_room(0)

    def make_room(self, size: int) -> None:
        """Drop values until `size` more bytes fit the budget."""
        while self.held_bytes + size > self.budget and len(self._values) > 1:
            dropped = size_in_bytes(self._values.popitem(last=False)[1])
            self.held_bytes -= dropped
            self._dropped += dropped
        if self._trims and self._dropped > _BYTES_BETWEEN_TRIMS:
            self._dropped = 0
            return_free_memory()

    def without(self, nodes: set[Expr]) -> "ValueCache":
        """A copy that lacks `nodes`. It is safe to call while another thread computes."""
        kept = ValueCache(self.budget)
        kept.add(pair for pair in self._values.copy().items() if pair[0] not in nodes)
        return kept


def return_free_memory() -> None:
    """glibc keeps the holes that dropped values leave, which come to a third of the budget."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
