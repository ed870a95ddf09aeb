"""The sizes of the inputs' open dimensions: those given as `dims=`, and the usual ones."""

import operator
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from irviz.ir import ANY, SymbolicDim, TensorType, Type
from irviz.ir.dims import symbols_in
from irviz.ir.errors import InputError
from irviz.ir.types import map_tensor_types, tensor_types_in
from irviz.ir.wording import listed

# What a dimension counts as when nobody sizes it: in a total of costs, and in a sample.
UNIT, BATCH, LENGTH, IMAGE_SIDE = 1, 1, 16, 224
_COLOURS = 3
_MAX_SIZE = 2**63 - 1


def dimension_names(types: Iterable[Type]) -> list[str]:
    """The names of the symbolic dimensions in `types`, in the order of first use."""
    return list(usual_sizes(types))


def with_named_dims(name: str, type_: Type) -> Type:
    """The type of the input `name`, in which an unknown dimension goes by one like `image[0]`."""

    def named(tensor: TensorType) -> Type:
        shape = [f"{name}[{i}]" if d == ANY else d for i, d in enumerate(tensor.known_shape or ())]
        return TensorType(shape, tensor.dtype) if shape else tensor

    return map_tensor_types(type_, named)


def usual_sizes(types: Iterable[Type]) -> dict[str, int]:
    """A size for each symbol in `types`, by where it first stands."""
    sizes: dict[str, int] = {}
    for tensor in (tensor for type_ in types for tensor in tensor_types_in(type_)):
        for axis, dim in enumerate(tensor.known_shape or ()):
            is_side = tensor.rank == 4 and (axis > 1 or tensor.shape[3] == _COLOURS)
            size = BATCH if axis == 0 else IMAGE_SIDE if is_side else LENGTH
            sizes |= {name: size for name in sorted(symbols_in(dim)) if name not in sizes}
    return sizes


def checked_dims(
    dims: Mapping[str, int] | None, names: Collection[str], *, if_unnamed: str = "none is named"
) -> dict[str, int]:
    """`dims`, if it gives whole numbers to some of `names`. `if_unnamed` is advice for no names."""
    if not isinstance(dims, Mapping | None):
        raise InputError(f"dims must be a dict by name, not {type(dims).__name__}")
    sizes = {}
    for name, size in (dims or {}).items():
        if name not in names:
            known = f"they have {listed(map(repr, names))}" if names else if_unnamed
            raise InputError(f"the inputs have no dimension called {name!r}: {known}")
        sizes[name] = checked_size(size, f"the dimension {name!r}")
    return sizes


def checked_size(size: Any, role: str) -> int:
    """`size` as an integer, if it can be that of a dimension. `role` names it in the error."""
    is_scalar = hasattr(size, "__index__") and not hasattr(size, "__len__")
    if not is_scalar or isinstance(size, bool) or not 0 <= size <= _MAX_SIZE:
        raise InputError(f"{role} must be a whole number, zero or more, got {size!r}")
    return operator.index(size)


def sizes_in(declared: Type, actual: Type | None) -> dict[str, int]:
    """The size that `actual` gives to each dimension that `declared` names."""
    if not (isinstance(declared, TensorType) and isinstance(actual, TensorType)):
        return {}
    pairs = zip(declared.known_shape or (), actual.known_shape or (), strict=False)
    return {
        dim.name: size
        for dim, size in pairs
        if isinstance(dim, SymbolicDim) and dim.name and isinstance(size, int)
    }
