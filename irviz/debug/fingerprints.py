"""Finds the tensors that may equal a given one, by statistics that no layout changes."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from irviz.debug.measures import blocks, counted, is_text, norm, widened
from irviz.ir import Array, Constant, Expr
from irviz.runtime.value import Value, is_tensor


class _Print(NamedTuple):
    magnitude: float
    root_mean_square: float
    mean: float


class Fingerprints:
    """An index of tensors, which holds a few numbers for each and none of their elements."""

    def __init__(self, values: Iterable[tuple[Expr, Value]]) -> None:
        self._by_size: dict[int, list[tuple[_Print, Expr]]] = defaultdict(list)
        for node, value in values:
            if not isinstance(node, Constant) and (found := _print_of(value)):
                self._by_size[value.size].append((found, node))
        for entries in self._by_size.values():
            entries.sort(key=_magnitude)

    def like(self, tensor: Array, within: float) -> list[Expr]:
        """The nodes whose statistics are `within` that share of those of `tensor`, best first."""
        if (own := _print_of(tensor)) is None:
            return []
        entries = self._by_size.get(tensor.size, [])
        start = bisect_left(entries, own.magnitude * (1 - within), key=_magnitude)
        end = bisect_right(entries, own.magnitude * (1 + within), key=_magnitude)
        distances = {node: math.dist(own, other) for other, node in entries[start:end]}
        near = [node for node in distances if distances[node] <= 2 * within * own.root_mean_square]
        return sorted(near, key=distances.__getitem__)


def _magnitude(entry: tuple[_Print, Expr]) -> float:
    return entry[0].magnitude


def _print_of(value: Value) -> _Print | None:
    if not is_tensor(value) or not value.size or is_text(value):
        return None
    sums = []
    for (block,) in blocks(value):
        wide = widened(block.real if block.dtype.kind == "c" else block)
        wide = wide[counted(wide, -math.inf)]
        with np.errstate(over="ignore"):
            sums.append((float(np.abs(wide).sum()), norm(wide), float(wide.sum())))
    magnitudes, norms, totals = zip(*sums, strict=True)
    size = value.size
    return _Print(sum(magnitudes) / size, math.hypot(*norms) / math.sqrt(size), sum(totals) / size)
