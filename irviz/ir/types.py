"""Types. They are immutable and compare by value."""

from __future__ import annotations

import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from irviz.ir import dims
from irviz.ir.dims import Dim, Shape
from irviz.ir.dtypes import dtype_name
from irviz.ir.errors import IRVizError, TypeRuleError

# NumPy's limit.
MAX_RANK = 64


class Type:
    """The type of an expression. Prints as Relay writes it."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def is_compatible(self, other: Type) -> bool:
        """Whether one value could have both types."""
        try:
            merge_types(self, other)
        except TypeRuleError:
            return False
        return True


@dataclass(frozen=True, slots=True, repr=False)
class UnknownType(Type):
    """The type of what cannot be typed, such as the result of an unknown op."""

    def __str__(self) -> str:
        return "?"


UNKNOWN = UnknownType()


@dataclass(frozen=True, slots=True, repr=False, init=False)
class TensorType(Type):
    """A tensor. In `shape`, a string names a symbol. A shape of None leaves the rank unknown."""

    known_shape: Shape | None
    dtype: str

    def __init__(self, shape: Iterable[typing.Any] | None, dtype: typing.Any = "float32") -> None:
        if shape is not None:
            shape = tuple([size if type(size) is int else dims.as_dim(size) for size in shape])
        object.__setattr__(self, "known_shape", shape)
        object.__setattr__(self, "dtype", dtype_name(dtype))

    @property
    def has_rank(self) -> bool:
        """Whether the number of dimensions is known."""
        return self.known_shape is not None

    @property
    def shape(self) -> Shape:
        """The dimensions. It is an error to ask when the rank is unknown."""
        if self.known_shape is None:
            raise TypeRuleError(f"the rank of {self} is unknown")
        return self.known_shape

    @property
    def rank(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> Dim:
        """The number of elements."""
        return dims.product(self.shape) if self.has_rank else dims.ANY

    @property
    def is_static(self) -> bool:
        """Whether every dimension is an integer."""
        return self.known_shape is not None and all(type(d) is int for d in self.known_shape)

    @property
    def concrete_shape(self) -> tuple[int, ...]:
        """The dimensions as integers. It is an error to ask when one is not."""
        return tuple(map(int, self.shape))

    def axis(self, axis: int) -> int:
        """`axis` counted from the front, checked against the rank."""
        if not -self.rank <= axis < self.rank:
            raise TypeRuleError(f"axis {axis} is out of range for {self}")
        return axis % self.rank

    def dim(self, axis: int) -> Dim:
        """The dimension at `axis`, checked against the rank."""
        return self.shape[self.axis(axis)]

    def with_shape(self, shape: Iterable[Dim] | None) -> TensorType:
        """The type with the same dtype and another shape."""
        return TensorType(shape, self.dtype)

    def with_dtype(self, dtype: str) -> TensorType:
        """The type with the same shape and another dtype."""
        return TensorType(self.known_shape, dtype)

    def __str__(self) -> str:
        if self.known_shape == ():
            return self.dtype
        shape = f"({', '.join(map(str, self.shape))})" if self.has_rank else "?"
        return f"Tensor[{shape}, {self.dtype}]"


@dataclass(frozen=True, slots=True, repr=False, init=False)
class TupleType(Type):
    """A fixed number of values, each of its own type."""

    fields: tuple[Type, ...]

    def __init__(self, fields: Iterable[Type]) -> None:
        object.__setattr__(self, "fields", tuple(fields))

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.fields))}{',' if len(self.fields) == 1 else ''})"


@dataclass(frozen=True, slots=True, repr=False, init=False)
class FuncType(Type):
    """A function."""

    arg_types: tuple[Type, ...]
    ret_type: Type

    def __init__(
        self,
        arg_types: Iterable[Type],
        ret_type: Type,
        type_params: Sequence[object] | None = None,
        type_constraints: Sequence[object] | None = None,
    ) -> None:
        if type_params or type_constraints:
            raise IRVizError("functions with type parameters are not supported")
        object.__setattr__(self, "arg_types", tuple(arg_types))
        object.__setattr__(self, "ret_type", ret_type)

    def __str__(self) -> str:
        return f"fn ({', '.join(map(str, self.arg_types))}) -> {self.ret_type}"


@dataclass(frozen=True, slots=True, repr=False)
class SequenceType(Type):
    """ONNX's sequence: any number of values of one type."""

    element: Type

    def __str__(self) -> str:
        return f"Sequence[{self.element}]"


@dataclass(frozen=True, slots=True, repr=False)
class OptionalType(Type):
    """ONNX's optional: a value or nothing."""

    element: Type

    def __str__(self) -> str:
        return f"Optional[{self.element}]"


def map_tensor_types(type_: Type, change: Callable[[TensorType], Type]) -> Type:
    """`type_` with `change` applied to every tensor type in it."""
    if isinstance(type_, TensorType):
        return change(type_)
    return _with_parts(type_, [map_tensor_types(part, change) for part in parts_of(type_)])


def tensor_types_in(type_: Type) -> list[TensorType]:
    """Every tensor type in `type_`, in order."""
    if isinstance(type_, TensorType):
        return [type_]
    return [tensor for part in parts_of(type_) for tensor in tensor_types_in(part)]


def substitute_dims(type_: Type, sizes: typing.Mapping[str, Dim]) -> Type:
    """`type_` with the named symbols replaced."""

    def change(tensor: TensorType) -> Type:
        if not tensor.has_rank:
            return tensor
        return tensor.with_shape(dims.substitute(dim, sizes) for dim in tensor.shape)

    return map_tensor_types(type_, change)


def merge_types(left: Type, right: Type) -> Type:
    """All that is known of a value that has both types."""
    if left == right or isinstance(right, UnknownType):
        return left
    if isinstance(left, UnknownType):
        return right
    try:
        if not (isinstance(left, TensorType) and isinstance(right, TensorType)):
            return _with_parts(left, [merge_types(*pair) for pair in _paired_parts(left, right)])
        if left.dtype == right.dtype and not (left.has_rank and right.has_rank):
            return left if left.has_rank else right
        if left.dtype == right.dtype and left.rank == right.rank:
            return left.with_shape(map(dims.merge, left.shape, right.shape))
    except TypeRuleError:
        pass
    raise TypeRuleError(f"{left} and {right} differ")


def join_types(left: Type, right: Type) -> Type:
    """What is known of a value that has one type or the other."""
    if left == right:
        return left
    if UNKNOWN in (left, right):
        return UNKNOWN
    if not (isinstance(left, TensorType) and isinstance(right, TensorType)):
        return _with_parts(left, [join_types(*pair) for pair in _paired_parts(left, right)])
    if left.dtype != right.dtype:
        raise TypeRuleError(f"{left} and {right} differ")
    if not (left.has_rank and right.has_rank and left.rank == right.rank):
        return left.with_shape(None)
    pairs = zip(left.shape, right.shape, strict=True)
    return left.with_shape(a if a == b else dims.ANY for a, b in pairs)


def parts_of(type_: Type) -> tuple[Type, ...]:
    """The types that `type_` is directly made of."""
    match type_:
        case TupleType():
            return type_.fields
        case FuncType():
            return (*type_.arg_types, type_.ret_type)
        case SequenceType() | OptionalType():
            return (type_.element,)
    return ()


def _with_parts(type_: Type, parts: list[Type]) -> Type:
    match type_:
        case TupleType():
            return TupleType(parts)
        case FuncType():
            return FuncType(parts[:-1], parts[-1])
        case SequenceType() | OptionalType():
            return type(type_)(parts[0])
    return type_


def _paired_parts(left: Type, right: Type) -> Iterable[tuple[Type, Type]]:
    if type(left) is not type(right) or len(parts_of(left)) != len(parts_of(right)):
        raise TypeRuleError(f"{left} and {right} differ")
    return zip(parts_of(left), parts_of(right), strict=True)
