"""Pieces that many type rules share."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, TypeAlias

from irviz.ir import Dim, Shape, TensorType, TupleType, dims
from irviz.ir.dtypes import is_integer
from irviz.ir.errors import TypeRuleError
from irviz.ir.types import MAX_RANK

Ints: TypeAlias = tuple[int, ...]


def show(value: Any) -> str:
    """A shape or an attribute's value, for a message."""
    if isinstance(value, tuple | list):
        return f"({', '.join(map(show, value))})"
    return repr(value)


def broadcast_shapes(*shapes: Shape) -> Shape:
    """The shape that NumPy's broadcasting gives."""
    rank = max(map(len, shapes))
    aligned = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    try:
        return tuple(reduce(dims.broadcast, sizes) for sizes in zip(*aligned, strict=True))
    except TypeRuleError as error:
        listed = " and ".join(map(show, shapes))
        raise TypeRuleError(f"the shapes {listed} do not broadcast: {error}") from None


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    """False only if `shape` certainly does not broadcast to `target`."""
    pairs = zip(reversed(shape), reversed(target), strict=False)
    fits = (dims.may_equal(size, 1) or dims.may_equal(size, wanted) for size, wanted in pairs)
    return len(shape) <= len(target) and all(fits)


def common_dtype(*tensors: TensorType) -> str:
    """The dtype of operands that must all have the same."""
    for other in tensors[1:]:
        if other.dtype != tensors[0].dtype:
            raise TypeRuleError(f"the operands must have one dtype, got {tensors[0]} and {other}")
    return tensors[0].dtype


def tensor_fields(data: TupleType) -> list[TensorType]:
    """The fields of a tuple that must hold one or more tensors of one dtype."""
    tensors = [field for field in data.fields if isinstance(field, TensorType)]
    if not tensors or len(tensors) < len(data.fields):
        raise TypeRuleError(f"data must be a tuple of one or more tensors, got {data}")
    common_dtype(*tensors)
    return tensors


def distinct_axes(data: TensorType, axes: Iterable[int]) -> Ints:
    """`axes` counted from the front, each in range and none repeated."""
    axes = tuple(axes)
    resolved = tuple(map(data.axis, axes))
    if len(set(resolved)) < len(resolved):
        raise TypeRuleError(f"an axis of {data} is repeated in {show(axes)}")
    return resolved


def new_axis(data: TensorType, axis: int) -> int:
    """The place of an axis that is inserted into `data`, counted from the front."""
    if not -data.rank - 1 <= axis <= data.rank:
        raise TypeRuleError(
            f"axis must be from {-data.rank - 1} to {data.rank} for {data}, got {axis}"
        )
    return axis % (data.rank + 1)


def with_new_axis(data: TensorType, axis: int, *sizes: Dim) -> TensorType:
    """`data` with `sizes` inserted at `axis`, which counts the places between its dimensions."""
    axis = new_axis(data, axis)
    return data.with_shape((*data.shape[:axis], *sizes, *data.shape[axis:]))


def with_dims(data: TensorType, axis: int, *sizes: Dim) -> TensorType:
    """`data` with the dimension at `axis` replaced by `sizes`."""
    axis = data.axis(axis)
    return data.with_shape((*data.shape[:axis], *sizes, *data.shape[axis + 1 :]))


def shapes_may_equal(left: Shape, right: Shape) -> bool:
    """False only if the two certainly differ."""
    return len(left) == len(right) and all(map(dims.may_equal, left, right))


def window_count(size: Dim, reach: Dim, stride: Dim, *, ceil_mode: bool = False) -> Dim:
    """How many windows that span `reach` fit in `size`, which includes any padding."""
    count = (size - reach + (stride - 1 if ceil_mode else 0)) // stride + 1
    if isinstance(count, int) and count < (1 if size else 0):
        raise TypeRuleError(f"a window that spans {reach} does not fit in a padded size of {size}")
    return count


def require_rank(name: str, tensor: TensorType, rank: int, *, or_more: bool = False) -> None:
    """The operand `name` must have this many dimensions."""
    if tensor.rank < rank or (tensor.rank > rank and not or_more):
        raise TypeRuleError(f"{name} must have rank {rank}{' or more' * or_more}, got {tensor}")


def require_rank_within_limit(rank: int) -> None:
    """Call before building a shape whose length comes from a number in the program."""
    if rank > MAX_RANK:
        raise TypeRuleError(f"it has {rank:,} dimensions, and the limit is {MAX_RANK}")


def require_one_element(name: str, tensor: TensorType) -> None:
    """The operand `name` must be a scalar, or a tensor of one element."""
    if not dims.may_equal(tensor.size, 1):
        raise TypeRuleError(f"{name} must be a single number, got {tensor}")


def require_integers(name: str, tensor: TensorType) -> None:
    """The operand `name` must have an integer dtype."""
    if not is_integer(tensor.dtype):
        raise TypeRuleError(f"{name} must be integers, got {tensor}")


def require_channel_vector(name: str, vector: TensorType, data: TensorType, axis: int) -> None:
    """The operand `name` must have one element for each place on an axis of `data`."""
    expected = data.with_shape([data.dim(axis)])
    if not vector.is_compatible(expected):
        raise TypeRuleError(f"{name} must be {expected} to fit axis {axis} of {data}, got {vector}")


def require_choice(name: str, value: Any, *choices: Any) -> None:
    """The attribute `name` must be one of `choices`."""
    if value not in choices:
        raise TypeRuleError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def require_at_least(name: str, value: Any, least: int) -> None:
    """The attribute `name`, an integer or a list of them, must not go below `least`."""
    numbers = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(number, int) and number >= least for number in numbers):
        raise TypeRuleError(f"{name} must be whole and at least {least}, got {show(value)}")


def require_length(name: str, value: Sequence[Any] | None, *lengths: int) -> None:
    """The attribute `name` must be a list of one of these lengths."""
    if not isinstance(value, tuple) or len(value) not in lengths:
        counts = " or ".join(map(str, sorted(set(lengths))))
        raise TypeRuleError(f"{name} must be a list of length {counts}, got {show(value)}")


def channel_vectors(data: TensorType | None, *others: Any, axis: int, **_: Any) -> Any:
    """The `backward` rule for operands that hold one number per place on an axis of the first."""
    if not isinstance(data, TensorType) or not data.has_rank:
        return ()
    return None, *[data.with_shape([data.dim(axis)])] * len(others)
