"""Dialects: the record that registers each, and how the core finds them without importing one."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeAlias

from irviz.ir.errors import IRVizError
from irviz.ir.interrupts import uninterrupted

# A function, or "module:function" for one that is imported on first use.
Hook: TypeAlias = str | Callable[..., Any]

_BUILT_IN, _ENTRY_POINTS = "irviz.dialects", "irviz.dialects"


@dataclass(frozen=True)
class FileFormat:
    """Files whose names end in `suffix`. Each hook is a function, or "module:function".

    read: from a path to a module.
    write: from a module and a path to nothing. Its keyword-only parameters are `save`'s options.
    objects: the names of the classes whose instances `read` takes in place of a path.
    """

    suffix: str
    read: Hook | None = None
    write: Hook | None = None
    objects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Syntax:
    """Where the text of a dialect's calls departs from the rule.

    operators: the op behind each of `+`, `<` and so on, "neg" and "astype".
    echoed: by op, the names under which its operands are printed again, as attributes.
    counts: the attributes that must be whole numbers, each with its largest.
    exact_floats: whether attributes are always printed with every digit.
    windowed: a regular expression for the ops whose padding version 0.0.4 shortens. Its group is
        the number of axes.
    bias: the op whose vector shares its length, in the metadata, with the weight before it.
    """

    operators: Mapping[str, str] = field(default_factory=dict)
    echoed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)
    exact_floats: bool = False
    windowed: str = "(?!)"
    bias: str = ""


@dataclass(frozen=True)
class Dialect:
    """A set of ops whose names start with `prefix`, and what comes with them.

    ops: the module whose import declares them.
    op_named: from a name to its op, for a dialect in which any name is one.
    formats: the files that `irviz.load` and `irviz.save` take for it.
    tensor_formats: its files of one tensor. Their `read` gives a name, or "", and an array.
    fallback: from a call that has no kernel, and its operands' values, to its value.
    shown_attribute: from an attribute's name and value to the value that the explorer shows.
    engines: the runtimes that `irviz.compare` takes by name, each with its hook from a module and
        its checked inputs to an `irviz.debug.engine.Dump`.
    runner: the "module:name" of the `irviz.debug.reproducer.Runner` that a reproducer of these ops
        tries first. If that does not show the fault, irviz runs a file in the first of `formats`.
    capture: from a callable, its arguments and its keywords to the module that records its run, or
        None if it is another framework's. See `irviz.runtime.captures.Capture`.
    captures_any_function: `capture` cannot tell whose a function is, so it is asked last.
    lowering: from a module, and a dtype's name or the module's quantised version, to the
        `irviz.precision.lowering.Lowering` that `irviz.repair` searches.
    mirrors_files: its calls and constants are a file's nodes and weights. They are not fused, and
        making shapes static reads no weight.
    version_attribute: the attribute that says by which version of the dialect a call is read.
    means_the_same: from two calls that differ in only that, and a function that types the second's
        operands, to whether they compute the same.
    defaults: from an op's name and a call's attributes to the values of those that it leaves out.
    """

    prefix: str
    ops: str | None = None
    op_named: Hook | None = None
    formats: tuple[FileFormat, ...] = ()
    fallback: Hook | None = None
    shown_attribute: Hook | None = None
    engines: tuple[tuple[str, Hook], ...] = ()
    runner: Hook | None = None
    mirrors_files: bool = False
    defaults: Hook | None = None
    version_attribute: str | None = None
    means_the_same: Hook | None = None
    syntax: Syntax = field(default_factory=Syntax)
    tensor_formats: tuple[FileFormat, ...] = ()
    capture: Hook | None = None
    captures_any_function: bool = False
    lowering: Hook | None = None


def resolved(hook: Hook) -> Any:
    """What `hook` names."""
    if not isinstance(hook, str):
        return hook
    with uninterrupted():
        return pkgutil.resolve_name(hook)


def dialects() -> Iterator[Dialect]:
    """Every dialect. Those of other packages come last, and are loaded only when reached."""
    yield from _built_in()
    yield from map(_installed, _entry_points())


@cache
def dialect_of(op_name: str) -> Dialect:
    """The dialect with the longest prefix that fits. Relay's is empty, so there always is one."""
    own = max((d for d in _built_in() if op_name.startswith(d.prefix)), key=lambda d: len(d.prefix))
    name, dot, _ = op_name.partition(".")
    return _installed(name) if dot and not own.prefix and name in _entry_points() else own


@cache
def _built_in() -> list[Dialect]:
    folders = pkgutil.iter_modules(resolved(_BUILT_IN).__path__)
    return [resolved(f"{_BUILT_IN}.{folder.name}:DIALECT") for folder in folders]


@cache
def _entry_points() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=_ENTRY_POINTS)}


@cache
def _installed(name: str) -> Dialect:
    place = _entry_points()[name]
    try:
        dialect = resolved(place)
    except Exception as error:
        raise IRVizError(f"cannot load the dialect {name!r} from {place}: {error!r}") from error
    if not (isinstance(dialect, Dialect) and dialect.prefix == f"{name}."):
        raise IRVizError(f"{place} must be a Dialect with the prefix {f'{name}.'!r}")
    return dialect
