"""Unique names, for variables, inputs, tensors, nodes and functions alike."""

from collections import Counter
from collections.abc import Container, Iterable


class NameScope:
    """Hands out names that are not yet taken, here or in `outer`: `x`, `x_1`, `x_2`."""

    def __init__(self, outer: Container[str] = (), *, separator: str = "_") -> None:
        self._outer, self._separator = outer, separator
        self._taken: set[str] = set()
        self._suffixes: Counter[str] = Counter()

    def __contains__(self, name: object) -> bool:
        return name in self._taken or name in self._outer

    def claim(self, wanted: str) -> str:
        """`wanted` if it is free, or else that name with a number."""
        name = wanted
        while name in self:
            self._suffixes[wanted] += 1
            name = f"{wanted}{self._separator}{self._suffixes[wanted]}"
        self._taken.add(name)
        return name


def numbered_apart(names: Iterable[str]) -> list[str]:
    """`names`, where those that repeat get a number by TVM's rule: `x`, `x1`, `x2`."""
    return list(map(NameScope(separator="").claim, names))
