"""How each tensor lies in memory, and which tensors are views of others.

An order lists a tensor's axes from the outermost in memory to the innermost. Any order gives the
same values, but one that follows the operands' saves a copy: a convolution leaves its channels
last, and so does all that follows it.
"""

import math
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

from irviz_kernels.program.equations import Equation, Tensor

Order: TypeAlias = tuple[int, ...]

_ELEMENTWISE = """
    abs add and ceil clamp convert_element_type cos div eq erf exp expm1 floor ge gt integer_pow
    is_finite le log log1p logistic lt max min mul ne neg not or pow rem round rsqrt select_n sign
    sin sqrt square sub tanh xor
"""
_WINDOW = "window_dimensions", "window_strides", "padding", "base_dilation", "window_dilation"
# The primitives that work in any order, with those of their parameters that have an item per axis.
_IN_ANY_ORDER: dict[str, Sequence[str]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), ()),
    "concatenate": (),
    "pad": ("padding_config",),
    "reduce_window": _WINDOW,
    "reduce_window_sum": _WINDOW,
    "slice": ("start_indices", "limit_indices", "strides"),
}


class Layouts:
    """The order of every tensor, and for a view the tensor that owns its memory."""

    def __init__(self, equations: Sequence[Equation], weights: Container[Tensor]) -> None:
        """Inputs lie in C order, but for the `weights`, which get the order that is first asked."""
        self._orders: dict[Tensor, Order] = {}
        self._owners: dict[Tensor, Tensor] = {}
        self._copies: dict[Tensor, Hashable] = {}
        for equation in reversed(equations):
            if equation.primitive.name == "transpose" and equation.operands[0] in weights:
                self._orders[equation.operands[0]] = tuple(equation.params["permutation"])
        for equation in equations:
            if (order := self._order_as_view(equation)) is not None:
                self._orders[equation.results[0]] = order
                self._owners[equation.results[0]] = self.owner(equation.operands[0])
            elif _only_reshapes(equation):
                self._copies[equation.results[0]] = self.sequence(equation.operands[0])
            elif equation.primitive.name in _IN_ANY_ORDER:
                self._orders |= dict.fromkeys(equation.results, self._order_to_follow(equation))

    def order(self, tensor: Tensor) -> Order:
        """The order in which `tensor` lies."""
        return self._orders.get(tensor) or plain(len(tensor.shape))

    def owner(self, tensor: Tensor) -> Tensor:
        """The tensor that `tensor` is a view of, or else itself."""
        return self._owners.get(tensor, tensor)

    def lying_shape(self, tensor: Tensor) -> tuple[int, ...]:
        """The shape of the C array that holds `tensor`."""
        return tuple(tensor.shape[axis] for axis in self.order(tensor))

    def sources(self, results: Iterable[Tensor], inputs: Iterable[Tensor]) -> list[Tensor]:
        """For each result, the first input or result that has the same elements in C order."""
        first = {self.sequence(tensor): tensor for tensor in inputs}
        return [first.setdefault(self.sequence(tensor), tensor) for tensor in results]

    def sequence(self, tensor: Tensor) -> Hashable:
        """Which memory `tensor` reads, and how, when it is gone through in C order."""
        if self.lies_plain(tensor):
            return self._copies.get(self.owner(tensor), self.owner(tensor))
        long_axes = _long_axes(tensor)
        steps = [
            (long_axes.index(a), tensor.shape[a]) for a in self.order(tensor) if a in long_axes
        ]
        return self.owner(tensor), *steps

    def _order_as_view(self, equation: Equation) -> Order | None:
        if equation.primitive.name == "transpose":
            moved_to = inverse(equation.params["permutation"])
            return tuple(moved_to[axis] for axis in self.order(equation.operands[0]))
        if not _only_reshapes(equation):
            return None
        old, new = equation.operands[0], equation.results[0]
        if self.lies_plain(old):
            return plain(len(new.shape))
        old_axes, new_axes = _long_axes(old), _long_axes(new)
        if [old.shape[axis] for axis in old_axes] != [new.shape[axis] for axis in new_axes]:
            return None
        renamed = dict(zip(old_axes, new_axes, strict=True))
        units = [axis for axis in range(len(new.shape)) if axis not in new_axes]
        return *units, *(renamed[axis] for axis in self.order(old) if axis in renamed)

    def _order_to_follow(self, equation: Equation) -> Order:
        """That of the largest operand. Of several, one that does not lie plain wins."""
        rank = len(equation.results[0].shape)
        leader = max(
            (operand for operand in equation.operands if len(operand.shape) == rank),
            key=lambda operand: (math.prod(operand.shape), not self.lies_plain(operand)),
        )
        return plain(rank) if self.lies_plain(leader) else self.order(leader)

    def lies_plain(self, tensor: Tensor) -> bool:
        """Whether `tensor` lies in C order, but perhaps for its axes of size 1."""
        long_axes = _long_axes(tensor)
        return [axis for axis in self.order(tensor) if axis in long_axes] == long_axes


def plain(rank: int) -> Order:
    """The order of a C array."""
    return tuple(range(rank))


def inverse(order: Sequence[int]) -> Order:
    """The transposition that undoes `order`."""
    return tuple(map(order.index, range(len(order))))


def params_in_order(equation: Equation, order: Order) -> dict[str, Any]:
    """The parameters for operands that are transposed to `order`."""
    params = dict(equation.params)
    for name in _IN_ANY_ORDER[equation.primitive.name]:
        params[name] = params[name] and tuple(params[name][axis] for axis in order)
    if equation.primitive.name == "concatenate":
        params["dimension"] = order.index(params["dimension"])
    return params


def _only_reshapes(equation: Equation) -> bool:
    if equation.primitive.name == "broadcast_in_dim":
        axes = list(equation.params["broadcast_dimensions"])
        old, new = equation.operands[0].shape, equation.results[0].shape
        return math.prod(old) == math.prod(new) > 0 and axes == sorted(axes)
    if equation.primitive.name == "reshape":
        return equation.params["dimensions"] is None
    return bool(equation.primitive.name == "squeeze")


def _long_axes(tensor: Tensor) -> list[int]:
    return [axis for axis, size in enumerate(tensor.shape) if size != 1]
