"""From the sizes that a user asks for to the inputs' new types."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from irviz.analysis.sizes import checked_dims, checked_size, dimension_names
from irviz.ir import ANY, UNKNOWN, Constant, Dim, Expr, Function, SymbolicDim, TensorType, Type, Var
from irviz.ir.defaults import defaults_in
from irviz.ir.dims import may_equal, substitute
from irviz.ir.errors import InputError
from irviz.ir.types import merge_types, substitute_dims
from irviz.ir.wording import listed


def resolve_sizes(
    function: Function, dims: Mapping[str, int], shapes: Mapping[str, Sequence[int | None]]
) -> tuple[dict[str, int], dict[Expr, Type]]:
    """The size of each named dimension that is fixed, and the new type of each typed input."""
    if not isinstance(shapes, Mapping):
        raise InputError(f"shapes must be a dict by name, not {type(shapes).__name__}")
    defaults = defaults_in(function)
    types: dict[Expr, Type] = {param: param.type_annotation or UNKNOWN for param in function.params}
    types |= {default: default.value_type for default in defaults}
    names = sorted(dimension_names(types.values()))
    sizes = checked_dims(dims, names, if_unnamed="none is named, so give shapes=")
    sources = dict.fromkeys(sizes, "dims")
    asked: dict[Expr, TensorType] = {}
    for name, shape in shapes.items():
        param = _input(types, name)
        asked[param] = _asked_type(name, types[param], shape)
        for dim, size in _paired_dims(types[param], asked[param]):
            if isinstance(dim, SymbolicDim) and dim.name and isinstance(size, int):
                source = sources.setdefault(dim.name, f"the shape of {name!r}")
                if sizes.setdefault(dim.name, size) != size:
                    raise InputError(
                        f"the dimension {dim.name!r} is {sizes[dim.name]} in {source}, "
                        f"but {size} in the shape of {name!r}"
                    )
    for param, type_ in asked.items():
        for axis, (dim, size) in enumerate(_paired_dims(types[param], type_)):
            if not may_equal(substitute(dim, sizes), size):
                raise InputError(
                    f"the input {_name(param)!r} is {types[param]}, so its axis {axis} is "
                    f"{substitute(dim, sizes)} and cannot be {size}"
                )
    fixed = {
        param: merge_types(substitute_dims(type_, sizes), asked.get(param, UNKNOWN))
        for param, type_ in types.items()
        if type_ != UNKNOWN
    }
    for default in defaults:
        if not fixed.get(default, UNKNOWN).is_compatible(default.tensor.type):
            raise InputError(
                f"with these sizes the input {default.input_name!r} is {fixed[default]}, "
                f"but its default is {default.tensor.type}"
            )
    return sizes, fixed


def names_to_freeze(function: Function, freeze: bool | str | Iterable[str]) -> set[str]:
    """The inputs with a default that `freeze` means: all, none, or those that it names."""
    names = dict.fromkeys(default.input_name for default in defaults_in(function))
    if not isinstance(freeze, Iterable):
        return set(names if freeze else ())
    asked = [freeze] if isinstance(freeze, str) else list(freeze)
    for name in asked:
        if name not in names:
            known = f"these have one: {listed(map(repr, names))}" if names else "none has one"
            raise InputError(f"cannot freeze {name!r}, which is no input with a default: {known}")
    return set(asked)


def _name(node: Expr) -> str:
    assert isinstance(node, Var | Constant)
    return node.name_hint if isinstance(node, Var) else node.input_name


def _input(inputs: Collection[Expr], name: str) -> Expr:
    for node in inputs:
        if _name(node) == name:
            return node
    known = listed(repr(_name(node)) for node in inputs)
    raise InputError(f"there is no input called {name!r}: the inputs are {known}")


def _asked_type(name: str, declared: Type, shape: Any) -> TensorType:
    if not isinstance(declared, TensorType):
        raise InputError(f"the input {name!r} is not declared as a tensor, so it takes no shape")
    if isinstance(shape, str) or not hasattr(shape, "__iter__"):
        raise InputError(f"the shape of {name!r} must be a tuple of sizes, got {shape!r}")
    asked = declared.with_shape(
        ANY if size is None else checked_size(size, f"axis {axis} of {name!r}")
        for axis, size in enumerate(shape)
    )
    if declared.has_rank and declared.rank != asked.rank:
        raise InputError(
            f"the input {name!r} is {declared}, of rank {declared.rank}, "
            f"but the shape given has rank {asked.rank}"
        )
    return asked


def _paired_dims(declared: Type, asked: TensorType) -> list[tuple[Dim, Dim]]:
    assert isinstance(declared, TensorType)
    return list(zip(declared.known_shape or (), asked.shape, strict=False))
