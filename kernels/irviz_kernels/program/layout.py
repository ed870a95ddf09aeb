"""How each tensor is stored in memory, and which tensors are views of others.

An order lists a tensor's axes from the outermost in memory to the innermost. Any order gives the
same values, but one that follows the operands' saves a copy: a convolution leaves its channels
last, and so does all that follows it.
"""

import math
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import TypeAlias

from irviz_kernels.unstable import Equation, Tensor

Order: TypeAlias = tuple[int, ...]


class Layouts:
    """The order of every tensor, and for a view the tensor that owns its memory."""

    def __init__(self, equations: Sequence[Equation], weights: Container[Tensor]) -> None:
        """Inputs are in C order, but for the `weights`, which get the order that is first asked."""
        self._orders: dict[Tensor, Order] = {}
        self._owners: dict[Tensor, Tensor] = {}
        self._copies: dict[Tensor, Hashable] = {}
        for equation in reversed(equations):
            if equation.permutation is not None and equation.operands[0] in weights:
                self._orders[equation.operands[0]] = equation.permutation
        for equation in equations:
            if (order := self._order_as_view(equation)) is not None:
                self._orders[equation.results[0]] = order
                self._owners[equation.results[0]] = self.owner(equation.operands[0])
            elif equation.only_reshapes:
                self._copies[equation.results[0]] = self.elements_key(equation.operands[0])
            elif equation.works_in_any_order:
                self._orders |= dict.fromkeys(equation.results, self._order_to_follow(equation))

    def order(self, tensor: Tensor) -> Order:
        """The order in which `tensor` is stored."""
        return self._orders.get(tensor) or c_order(len(tensor.shape))

    def owner(self, tensor: Tensor) -> Tensor:
        """The tensor that `tensor` is a view of, or else itself."""
        return self._owners.get(tensor, tensor)

    def stored_shape(self, tensor: Tensor) -> tuple[int, ...]:
        """The shape of the C array that holds `tensor`."""
        return tuple(tensor.shape[axis] for axis in self.order(tensor))

    def sources(self, results: Iterable[Tensor], inputs: Iterable[Tensor]) -> list[Tensor]:
        """For each result, the first input or result that has the same elements in C order."""
        first = {self.elements_key(tensor): tensor for tensor in inputs}
        return [first.setdefault(self.elements_key(tensor), tensor) for tensor in results]

    def elements_key(self, tensor: Tensor) -> Hashable:
        """Which memory `tensor` reads, and how, when it is gone through in C order."""
        if self.is_in_c_order(tensor):
            return self._copies.get(self.owner(tensor), self.owner(tensor))
        axes = _non_unit_axes(tensor)
        steps = [(axes.index(a), tensor.shape[a]) for a in self.order(tensor) if a in axes]
        return self.owner(tensor), *steps

    def _order_as_view(self, equation: Equation) -> Order | None:
        if equation.permutation is not None:
            moved_to = inverse(equation.permutation)
            return tuple(moved_to[axis] for axis in self.order(equation.operands[0]))
        if not equation.only_reshapes:
            return None
        old, new = equation.operands[0], equation.results[0]
        if self.is_in_c_order(old):
            return c_order(len(new.shape))
        old_axes, new_axes = _non_unit_axes(old), _non_unit_axes(new)
        if [old.shape[axis] for axis in old_axes] != [new.shape[axis] for axis in new_axes]:
            return None
        renamed = dict(zip(old_axes, new_axes, strict=True))
        units = [axis for axis in range(len(new.shape)) if axis not in new_axes]
        return *units, *(renamed[axis] for axis in self.order(old) if axis in renamed)

    def _order_to_follow(self, equation: Equation) -> Order:
        """That of the largest operand. Of several, one that is not in C order wins."""
        rank = len(equation.results[0].shape)
        leader = max(
            (operand for operand in equation.operands if len(operand.shape) == rank),
            key=lambda operand: (math.prod(operand.shape), not self.is_in_c_order(operand)),
        )
        return c_order(rank) if self.is_in_c_order(leader) else self.order(leader)

    def is_in_c_order(self, tensor: Tensor) -> bool:
        """Whether `tensor` is stored in C order, but perhaps for its axes of size 1."""
        axes = _non_unit_axes(tensor)
        return [axis for axis in self.order(tensor) if axis in axes] == axes


def c_order(rank: int) -> Order:
    """The order of a C array."""
    return tuple(range(rank))


def inverse(order: Sequence[int]) -> Order:
    """The transposition that undoes `order`."""
    return tuple(map(order.index, range(len(order))))


def _non_unit_axes(tensor: Tensor) -> list[int]:
    return [axis for axis, size in enumerate(tensor.shape) if size != 1]
