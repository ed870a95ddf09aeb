"""JAX's primitives by name, and their parameters as plain data, which a text file can hold."""

import enum
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import jax
import ml_dtypes
import numpy as np
from jax.extend import core

# What these modules define only computes, so a file may name it. Callbacks and FFI are elsewhere.
_PURE = "jax._src.ad_util", "jax._src.lax", "jax._src.prng", "jax._src.random"
_JAXPR = "Jaxpr"


@dataclass(frozen=True)
class PythonObject:
    """A parameter that is no plain data. It works only in this process."""

    value: Any

    def __repr__(self) -> str:
        return f"<{type(self.value).__name__}>"


def name_of(primitive: Any) -> str:
    """Its name as one word: JAX has `scatter-add`."""
    return str(primitive.name).replace("-", "_")


@cache
def primitives() -> dict[str, Any]:
    """Those that only compute, by `name_of`."""
    return {name_of(each): each for each in _defined() if isinstance(each, core.Primitive)}


def is_pure(primitive: Any) -> bool:
    """Whether it is one of `primitives`, and no other of the same name."""
    return primitives().get(name_of(primitive)) is primitive


def as_plain(value: Any) -> Any:
    """A parameter as numbers, strings and tuples. A named tuple starts with its class's name."""
    if value is None or type(value) in (bool, int, float):
        return value
    if type(value) is tuple:
        return tuple(map(as_plain, value))
    if _named().get(name := _name(value)) is value:
        return name
    if isinstance(value, tuple) and _named().get(type(value).__name__) is type(value):
        return type(value).__name__, *map(as_plain, value)
    if isinstance(value, np.generic) and type(value.item()) in (bool, int, float):
        return value.item()
    if isinstance(value, jax.sharding.Sharding):
        return None  # All runs on one device.
    if isinstance(value, core.Jaxpr) and _is_plain(value):
        return _plain_jaxpr(value)
    if type(value) is str and value not in _named():
        return value
    return name if _named().get(name) == value else PythonObject(value)


def from_plain(value: Any) -> Any:
    """The parameter that `as_plain` was given."""
    if isinstance(value, PythonObject):
        return value.value
    if not (isinstance(value, tuple) and value):
        return _named().get(value, value) if isinstance(value, str) else value
    if value[0] == _JAXPR:
        return _jaxpr(*value[1:])
    items = tuple(map(from_plain, value))
    return items[0](*items[1:]) if _is_named_tuple(items[0]) else items


def plain_parameters(equation: Any) -> dict[str, Any]:
    """`as_plain` of each."""
    return {name: as_plain(value) for name, value in equation.params.items()}


def parameters(plain: Mapping[str, Any]) -> dict[str, Any]:
    """`from_plain` of each."""
    return {name: from_plain(value) for name, value in plain.items()}


def readable(value: Any) -> Any:
    """A plain parameter with its fields' names, and a jaxpr as the names of its primitives."""
    if not (isinstance(value, tuple) and value):
        named = _named().get(value) if isinstance(value, str) else None
        return named.name if isinstance(named, enum.Enum) else value
    if value[0] == _JAXPR:
        return f"{{{', '.join(name for name, *_ in value[2])}}}"
    kind = _named().get(value[0]) if isinstance(value[0], str) else None
    if not _is_named_tuple(kind):
        return value
    fields = zip(getattr(kind, "_fields", ()), value[1:], strict=False)
    return ", ".join(f"{name}={field}" for name, field in fields if field != ())


def _defined() -> Iterator[Any]:
    for name, module in list(sys.modules.items()):
        if name.startswith(_PURE):
            yield from vars(module).values()


@cache
def _named() -> dict[str, Any]:
    """The values that stand in a parameter by their names."""
    classes = [each for each in _defined() if isinstance(each, type)]
    enums = [kind for kind in classes if issubclass(kind, enum.Enum)]
    scalars = *np.sctypeDict.values(), *vars(ml_dtypes).values()
    dtypes = [np.dtype(t) for t in scalars if isinstance(t, type) and issubclass(t, np.generic)]
    key_type = next(kind for kind in classes if kind.__name__ == "KeyTy")
    keys = [key_type(each) for each in _defined() if type(each).__name__ == "PRNGImpl"]
    values = [member for kind in (*enums, jax.memory.Space) for member in kind]
    values += [*(dtype for dtype in dtypes if dtype.kind not in "OSUMm"), *keys]
    values += [*(key._impl for key in keys), *filter(_is_named_tuple, classes)]
    values += primitives().values()
    return {_name(value): value for value in values}


def _name(value: Any) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, core.Primitive):
        return f"{name_of(value)}_p"
    return str(getattr(value, "__name__" if isinstance(value, type) else "name", ""))


def _is_named_tuple(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def _is_plain(jaxpr: Any) -> bool:
    """Whether it is straight arithmetic on scalars, as that which a scatter combines with is."""
    return not jaxpr.constvars and all(
        is_pure(each.primitive)
        and not each.primitive.multiple_results
        and not any(variable.aval.shape for variable in (*each.invars, *each.outvars))
        for each in jaxpr.eqns
    )


def _plain_jaxpr(jaxpr: Any) -> tuple[Any, ...]:
    written = *jaxpr.invars, *(each.outvars[0] for each in jaxpr.eqns)
    numbers = {variable: number for number, variable in enumerate(written)}

    def read(variables: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(
            (v.aval.dtype.name, as_plain(np.asarray(v.val)[()]))
            if hasattr(v, "val")
            else numbers[v]
            for v in variables
        )

    steps = tuple(
        (name_of(each.primitive), read(each.invars), tuple(plain_parameters(each).items()))
        for each in jaxpr.eqns
    )
    return _JAXPR, tuple(v.aval.dtype.name for v in jaxpr.invars), steps, read(jaxpr.outvars)


@lru_cache(maxsize=256)
def _jaxpr(dtypes: Sequence[str], steps: Sequence[Any], results: Sequence[Any]) -> Any:
    def run(*arguments: Any) -> list[Any]:
        values = list(arguments)

        def read(items: Sequence[Any]) -> list[Any]:
            return [
                values[i] if isinstance(i, int) else np.array(from_plain(i[1]), from_plain(i[0]))
                for i in items
            ]

        for name, operands, plain in steps:
            values.append(primitives()[name].bind(*read(operands), **parameters(dict(plain))))
        return read(results)

    return jax.make_jaxpr(run)(*(np.zeros((), from_plain(d)) for d in dtypes)).jaxpr
