"""The expression for each tensor of a run, as ops write to memory that several tensors share."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch

from irviz.dialects.torch.replay import extent
from irviz.ir import Expr
from irviz.ir.errors import UnsupportedError


@dataclass(frozen=True)
class Footprint:
    """Where a tensor lies in its storage: `at` has its offset and strides, in bytes."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    at: tuple[int, ...]

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "Footprint":
        """That of `tensor`."""
        steps = int(tensor.storage_offset()), *tensor.stride()
        return cls(tuple(tensor.shape), tensor.dtype, tuple(n * tensor.itemsize for n in steps))

    def meets(self, other: "Footprint") -> bool:
        """False only if the two share no byte."""
        start = max(self.at[0], other.at[0])
        return all(
            0 not in each.shape and extent(each.shape, each.dtype.itemsize, each.at) > start
            for each in (self, other)
        )


@dataclass
class _Storage:
    """`held` keeps its address from being used again. `views` count the `writes` that they saw."""

    held: Any
    is_the_users: bool
    views: dict[tuple[Footprint, bool, bool], tuple[Expr, int]] = field(default_factory=dict)
    writes: list[tuple[Footprint, Expr]] = field(default_factory=list)


class Memory:
    """`patch` gives the expression for a view after a write to another."""

    def __init__(
        self,
        patch: Callable[[torch.Tensor, Expr, Footprint, Expr, Footprint], Expr],
        undo: ExitStack,
    ) -> None:
        self._patch, self._undo = patch, undo
        self._storages: dict[int, _Storage] = {}

    def define(self, tensor: torch.Tensor, value: Expr, *, is_the_users: bool = False) -> None:
        """Let `value` stand for what `tensor` holds: now, or at the start if it is the user's."""
        storage = self._storage(tensor, is_the_users)
        storage.views[_key(tensor)] = value, 0 if is_the_users else len(storage.writes)

    def value(self, tensor: torch.Tensor) -> Expr | None:
        """What `tensor` holds now, or None if no op made it and it was not defined."""
        storage, key = self._storages.get(_address(tensor)), _key(tensor)
        if storage is None or key not in storage.views:
            return None
        value, seen = storage.views[key]
        for region, news in storage.writes[seen:]:
            if (region, False, False) == key:
                value = news
            elif region.meets(key[0]):
                if tensor.is_quantized or any(key[1:]):
                    raise UnsupportedError("irviz cannot follow a write to this kind of view")
                value = self._patch(tensor, value, key[0], news, region)
        storage.views[key] = value, len(storage.writes)
        return value

    def sharers(self, tensor: torch.Tensor) -> list[Expr]:
        """What is known to lie in the memory of `tensor`."""
        storage = self._storages.get(_address(tensor))
        return [value for value, _ in storage.views.values()] if storage else []

    def was_written(self, tensor: torch.Tensor) -> bool:
        """Whether an op has written to the memory of `tensor`."""
        return bool((storage := self._storages.get(_address(tensor))) and storage.writes)

    def will_write(self, tensor: torch.Tensor) -> None:
        """Have the user's memory put back after the run."""
        storage = self._storage(tensor, True)
        if storage.is_the_users:
            self._undo.callback(_refill, storage.held, storage.held.clone())
            storage.is_the_users = False

    def wrote(self, tensor: torch.Tensor, value: Expr) -> None:
        """Note that an op has put `value` in `tensor`."""
        self._storage(tensor, False).writes.append((Footprint.of(tensor), value))

    def _storage(self, tensor: torch.Tensor, is_the_users: bool) -> _Storage:
        new = _Storage(tensor.untyped_storage(), is_the_users)
        return self._storages.setdefault(_address(tensor), new)


def _key(tensor: torch.Tensor) -> tuple[Footprint, bool, bool]:
    return Footprint.of(tensor), tensor.is_conj(), tensor.is_neg()


def _address(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _refill(storage: Any, contents: Any) -> None:
    if storage.nbytes() != contents.nbytes():
        storage.resize_(contents.nbytes())
    storage.copy_(contents)
