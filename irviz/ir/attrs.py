"""The attributes of a call or a function."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_PLAIN = frozenset({bool, float, int, str, type(None)})


@dataclass(frozen=True, slots=True)
class BodyRef:
    """An attribute that is a subgraph.

    `operand` is the index of its closed Function among the call's operands. The `captures`
    operands after that one are the outer values for the function's last parameters.
    """

    operand: int
    captures: int = 0


class Attrs(Mapping[str, Any]):
    """An immutable mapping whose keys also read as fields: `call.attrs.axis`.

    Lists are held as tuples and NumPy's scalars as Python's. Compares by value.
    """

    __slots__ = ("_hash", "_items", "_key")

    def __init__(self, items: Mapping[str, Any] | None = None) -> None:
        self._items = {name: _frozen(value) for name, value in (items or {}).items()}
        self._key: Hashable = None
        self._hash: int | None = None

    def __getitem__(self, name: str) -> Any:
        return self._items[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._items:
            raise AttributeError(f"there is no attribute {name!r}")
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, Mapping) and self.key == as_attrs(other).key

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(self.key)
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Attrs, (self._items,)

    def __repr__(self) -> str:
        return f"Attrs({self._items})"

    def get_int(self, name: str) -> int:
        """The attribute `name`, as an integer."""
        return int(self[name])

    def get_int_tuple(self, name: str) -> tuple[int, ...]:
        """The attribute `name`, as integers."""
        return tuple(map(int, self[name]))

    def get_str(self, name: str) -> str:
        """The attribute `name`, as a string."""
        return str(self[name])

    @property
    def key(self) -> Hashable:
        """A hashable form in which NaN equals NaN and tensors compare by content."""
        if self._key is None:
            self._key = tuple(sorted((name, _key(value)) for name, value in self._items.items()))
        return self._key


def as_attrs(items: Mapping[str, Any] | None) -> Attrs:
    """`items` as Attrs, without a copy if it is one."""
    if isinstance(items, Attrs):
        return items
    return Attrs(items) if items else NO_ATTRS


def _frozen(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple | range) else value


def _key(value: Any) -> Any:
    if type(value) is int:
        return value
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    if isinstance(value, float):
        return float, repr(value)
    # A Constant: expressions compare by identity, so go by what it holds.
    tensor = getattr(value, "tensor", None)
    return value if tensor is None else tensor.digest


NO_ATTRS = Attrs()
