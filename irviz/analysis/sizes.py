"""The sizes that a user gives to named dimensions, as `dims=`."""

import operator
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from irviz.ir import Type
from irviz.ir.dims import symbols_in
from irviz.ir.errors import InputError
from irviz.ir.types import tensor_types_in
from irviz.ir.wording import listed

_MAX_SIZE = 2**63 - 1


def dimension_names(types: Iterable[Type]) -> list[str]:
    """The names of the symbolic dimensions in `types`, in the order of first use."""
    shapes = [tensor.known_shape or () for type_ in types for tensor in tensor_types_in(type_)]
    names = (name for shape in shapes for dim in shape for name in sorted(symbols_in(dim)))
    return list(dict.fromkeys(names))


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
