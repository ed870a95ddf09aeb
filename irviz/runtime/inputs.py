"""Checks the inputs that a user gives against a function's parameters."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from irviz.analysis.inference import infer
from irviz.ir import (
    Array,
    Expr,
    Function,
    IRModule,
    OptionalType,
    SequenceType,
    SymbolicDim,
    TensorType,
    TupleType,
    Type,
    Var,
)
from irviz.ir.defaults import defaults_in
from irviz.ir.dims import may_equal, substitute
from irviz.ir.dtypes import STRING, is_float, numpy_dtype
from irviz.ir.errors import InputError
from irviz.ir.module import as_module
from irviz.ir.names import numbered_apart
from irviz.ir.wording import listed
from irviz.runtime.captures import example_inputs
from irviz.runtime.value import Value, type_of


def parameter_types(module: IRModule, function: str) -> dict[Var, Type]:
    """The type of each parameter, as declared or else as inferred."""
    params = module[function].params
    declared = {p: p.type_annotation for p in params if p.type_annotation is not None}
    if len(declared) == len(params):
        return declared
    inference = infer(module)
    return {param: inference.type(param) for param in params}


def input_names(params: Iterable[Var]) -> list[str]:
    """The name that feeds each parameter. Of those that share one, the later get a number."""
    return numbered_apart(param.name_hint for param in params)


def bind_inputs(function: Function, inputs: Mapping[str, Value]) -> dict[Expr, Value]:
    """Checked inputs, by the parameter that takes each or the default that it replaces."""
    names: dict[Expr, str] = dict(zip(function.params, input_names(function.params), strict=True))
    if inputs.keys() - names.values():
        names |= {default: default.input_name for default in defaults_in(function)}
    return {node: inputs[name] for node, name in names.items() if name in inputs}


def check_inputs(
    mod: IRModule | Expr, feed: Mapping[str, Any] | None, *, function: str = "main"
) -> dict[str, Value]:
    """Read-only copies of the inputs, in the parameters' dtypes and order.

    Raises InputError for one that is missing, unexpected, of the wrong shape, or that would lose
    information in a cast. A capture has its own for those that are left out.
    """
    module = as_module(mod)
    types = parameter_types(module, function)
    expected = dict(zip(input_names(types), types.values(), strict=True))
    feed = {} if feed is None else feed
    if not isinstance(feed, Mapping):
        raise InputError(
            f"inputs go in a dict from name to array, not in a {type(feed).__name__}: "
            f"the names are {listed(map(repr, expected))}"
        )
    feed = {**example_inputs(module[function]), **feed}
    if feed.keys() - expected.keys():
        defaults = defaults_in(module[function])
        expected |= {d.input_name: d.value_type for d in defaults if d.input_name in feed}
    if strangers := [name for name in feed if name not in expected]:
        raise InputError(
            f"there is no input called {strangers[0]!r}: "
            f"the inputs are {listed(map(repr, expected))}"
        )
    absent = [
        f"{name!r} of type {type_}"
        for name, type_ in expected.items()
        if name not in feed and not isinstance(type_, OptionalType)
    ]
    if absent:
        advice = "" if feed else "; irviz.sample_inputs(mod) makes a set"
        raise InputError(f"missing input{'s' * (len(absent) > 1)}: {listed(absent)}{advice}")
    sizes: dict[str, tuple[int, str]] = {}
    return {name: _fitted(name, feed.get(name), type_, sizes) for name, type_ in expected.items()}


def host_array(value: Any, what: str) -> Array:
    """`value` as a NumPy array. Its library may refuse, as PyTorch does for a tensor on a GPU."""
    try:
        return np.asarray(value)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{what} is no array that NumPy can read: {error}") from None


def _fitted(name: str, value: Any, type_: Type, sizes: dict[str, tuple[int, str]]) -> Value:
    if isinstance(type_, OptionalType):
        return None if value is None else _fitted(name, value, type_.element, sizes)
    if isinstance(type_, SequenceType | TupleType) and not isinstance(value, list | tuple):
        raise InputError(f"the input {name!r} is {type_}: give a list, not {type(value).__name__}")
    if isinstance(type_, SequenceType):
        return [_fitted(name, item, type_.element, {}) for item in value]
    if isinstance(type_, TupleType):
        if len(value) != len(type_.fields):
            raise InputError(f"the input {name!r} is {type_}, but {len(value)} values are given")
        return tuple(_fitted(name, *pair, sizes) for pair in zip(value, type_.fields, strict=True))
    array = np.array(host_array(value, f"the input {name!r}"), order="C")
    if isinstance(type_, TensorType):
        array = _cast(name, array, type_.dtype, is_literal=not hasattr(value, "dtype"))
        _check_shape(name, array, type_, sizes)
    array.flags.writeable = False
    return array


def _cast(name: str, array: Array, dtype: str, *, is_literal: bool) -> Array:
    is_text = array.dtype.kind in "SUT" or (
        array.dtype == object and all(isinstance(item, str | bytes) for item in array.flat)
    )
    is_number = array.dtype.kind not in "OSUTMm"
    if array.size and not (is_text if dtype == STRING else is_number):
        raise InputError(f"the input {name!r} must hold {dtype}, not {array.dtype.name}")
    if array.dtype == numpy_dtype(dtype) or dtype == STRING:
        return array.astype(numpy_dtype(dtype), copy=False)
    if array.dtype.kind == "c" and not dtype.startswith("complex"):
        raise InputError(f"the input {name!r} must hold {dtype}, not {array.dtype.name}")
    with np.errstate(all="ignore"):
        cast = array.astype(numpy_dtype(dtype))
        back = cast.astype(array.dtype)
        kept = ((back == array) & ((cast < 0) == (array < 0))) | ((back != back) & (array != array))
    if is_literal and array.dtype.kind == "f" and is_float(dtype):
        # A Python float has no width of its own, so rounding it loses nothing the user chose.
        kept |= np.isfinite(back)
    if not kept.all():
        raise InputError(
            f"the input {name!r} is {array.dtype.name}, and a cast to {dtype} would turn "
            f"{array[~kept].flat[0].item()} into {cast[~kept].flat[0].item()}: "
            f"if that is fine, pass it as .astype({dtype!r})"
        )
    return cast


def _check_shape(
    name: str, array: Array, type_: TensorType, sizes: dict[str, tuple[int, str]]
) -> None:
    if not type_.has_rank:
        return
    misfit = f"the input {name!r} must be {type_}, got {type_of(array)}"
    if array.ndim != type_.rank:
        raise InputError(misfit)
    for dim, size in zip(type_.shape, array.shape, strict=True):
        if isinstance(dim, SymbolicDim) and dim.name:
            first, source = sizes.setdefault(dim.name, (size, name))
            if first != size:
                raise InputError(f"{misfit}: {source!r} makes {dim} {first}, not {size}")
        elif not may_equal(substitute(dim, {s: n for s, (n, _) in sizes.items()}), size):
            raise InputError(misfit)
