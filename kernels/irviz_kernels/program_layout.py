"""How each value of a traced kernel lies in memory, and which values are views of one another.

An order lists a value's axes from the outermost in memory to the innermost. Any order gives the
same values, but one that follows the operands' saves a copy: a convolution leaves its channels
last, and so does all that follows it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Order: TypeAlias = tuple[int, ...]
Shape: TypeAlias = tuple[int, ...]

_WRITES_IN_PLAIN_ORDER = {"conv_general_dilated", "dot_general", "gather"}


@dataclass(frozen=True)
class Layout:
    """Values with the same `memory` hold the same elements in the same sequence."""

    order: Order
    memory: object = field(default_factory=object)


def plain(rank: int) -> Order:
    """The order of a C array."""
    return tuple(range(rank))


def inverse(order: Sequence[int]) -> Order:
    """The transposition that undoes `order`."""
    return tuple(map(order.index, range(len(order))))


def order_of(array: Any) -> Order:
    """The order in which a NumPy array lies."""
    if array.flags.c_contiguous:
        return plain(array.ndim)
    return tuple(sorted(range(array.ndim), key=lambda axis: -array.strides[axis]))


def order_asked(jaxpr: Any, operand: int) -> Order:
    """The order that a kernel's first step with an operand puts it in."""
    variable = jaxpr.invars[operand]
    first = next((step for step in jaxpr.eqns if any(v is variable for v in step.invars)), None)
    if first is not None and first.primitive.name == "transpose":
        return tuple(first.params["permutation"])
    return plain(variable.aval.ndim)


def result_layouts(jaxpr: Any, operands: Sequence[Layout]) -> list[Layout]:
    """The layouts of a kernel's results, given those of its operands."""
    layouts = dict(zip(map(id, jaxpr.invars), operands, strict=True))

    def read(variables: Sequence[Any]) -> list[Layout]:
        return [layouts.get(id(v)) or Layout(plain(v.aval.ndim)) for v in variables]

    for step in jaxpr.eqns:
        layouts.update(zip(map(id, step.outvars), _after(step, read(step.invars)), strict=True))
    return read(jaxpr.outvars)


def _after(step: Any, operands: list[Layout]) -> list[Layout]:
    name = step.primitive.name
    if name == "jit":
        return result_layouts(step.params["jaxpr"], operands)
    if name == "transpose":
        moved_to = inverse(step.params["permutation"])
        return [Layout(tuple(moved_to[axis] for axis in operands[0].order), operands[0].memory)]
    shapes = [variable.aval.shape for variable in step.invars]
    results = [variable.aval.shape for variable in step.outvars]
    if _only_reshapes(step):
        return [_reshaped(operands[0], shapes[0], results[0])]
    if name in _WRITES_IN_PLAIN_ORDER:
        return [Layout(plain(len(shape))) for shape in results]
    return [Layout(_followed(operands, shapes, len(shape))) for shape in results]


def _only_reshapes(step: Any) -> bool:
    if step.primitive.name == "broadcast_in_dim":
        axes = step.params["broadcast_dimensions"]
        is_same_size: bool = step.invars[0].aval.size == step.outvars[0].aval.size
        return is_same_size and list(axes) == sorted(axes)
    if step.primitive.name == "reshape":
        return step.params["dimensions"] is None
    return bool(step.primitive.name == "squeeze")


def _reshaped(layout: Layout, old: Shape, new: Shape) -> Layout:
    if _is_plain(layout.order, old):
        return Layout(plain(len(new)), layout.memory)
    old_axes, new_axes = _long_axes(old), _long_axes(new)
    if [old[axis] for axis in old_axes] != [new[axis] for axis in new_axes]:
        return Layout(plain(len(new)))
    moved_to = dict(zip(old_axes, new_axes, strict=True))
    units = [axis for axis in range(len(new)) if axis not in new_axes]
    return Layout((*units, *(moved_to[a] for a in layout.order if a in moved_to)), layout.memory)


def _followed(operands: Sequence[Layout], shapes: Sequence[Shape], rank: int) -> Order:
    """The order of the largest operand of this rank. Of several, one that is not plain wins."""
    choices = [
        (math.prod(shape), not _is_plain(layout.order, shape), layout.order)
        for layout, shape in zip(operands, shapes, strict=True)
        if len(shape) == rank
    ]
    _, is_permuted, order = max(choices, default=(0, False, ()))
    return order if is_permuted else plain(rank)


def _long_axes(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size != 1]


def _is_plain(order: Order, shape: Shape) -> bool:
    return [axis for axis in order if shape[axis] != 1] == _long_axes(shape)
