"""Turns an op's name and attributes, as written, into a checked call."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from irviz.ir import ANY, Op, SymbolicDim
from irviz.ir.errors import IRVizError
from irviz.ir.operator import REQUIRED, Param, find_op, registered_ops
from irviz.ir.out_of_scope import why_unknown_op

_SCALARS: dict[str, tuple[tuple[type, ...], str]] = {
    "None": ((type(None),), "None"),
    "bool": ((int,), "True or False"),
    "float": ((int, float), "a number"),
    "int": ((int, SymbolicDim), "a whole number"),
    "str": ((str,), "a string"),
}
_LIST = re.compile(r"tuple\[(.+), \.\.\.\]")


def named_op(name: str, *, lenient: bool) -> Op:
    """The op called `name`. An unknown one is only a name, if `lenient`."""
    if found := find_op(name):
        return found
    if lenient:
        return Op(name)
    close = difflib.get_close_matches(name[:100], [op.name for op in registered_ops()], n=1)
    raise IRVizError(why_unknown_op(name, f"did you mean {close[0]}?" if close else None))


def has_gap(value: Any) -> bool:
    """Whether an attribute lacks a value, such as a number that was in the metadata."""
    return any(map(has_gap, value)) if isinstance(value, tuple) else value is ANY


def is_foreign(op: Op, written: Mapping[str, Any]) -> bool:
    """Whether a call has attributes that `op` cannot take: gaps, or those of another TVM."""
    if op.attrs is None:
        return False
    declared = {param.name for param in op.attrs}
    return any(name not in declared or has_gap(value) for name, value in written.items())


def checked_attrs(op: Op, written: Mapping[str, Any]) -> Mapping[str, Any]:
    """All the attributes of a call. One that may be None can be left out, as older dumps do."""
    attrs = dict(written)
    for name, most in op.dialect.syntax.counts.items():
        if type(count := attrs.get(name, 0)) is not int or not 0 <= count <= most:
            raise IRVizError(
                f"{name} of {op} must be a whole number from 0 to {most:,}, not {count!r}"
            )
    for param in op.attrs or ():
        if param.name in attrs:
            _check(op, param, attrs[param.name])
        elif param.default is REQUIRED and param.kind.endswith("| None"):
            attrs[param.name] = None
    return op.complete(attrs)


def _check(op: Op, param: Param, value: Any) -> None:
    if has_gap(value):
        raise IRVizError(f"the attribute {param.name} of {op.name} holds no value that irviz reads")
    kinds = param.kind.split(" | ")
    if not any(_fits(value, kind) for kind in kinds):
        wanted = " or ".join(map(_description, kinds))
        shown = list(value) if isinstance(value, tuple) else value
        raise IRVizError(f"the attribute {param.name} of {op.name} must be {wanted}, not {shown!r}")


def _fits(value: Any, kind: str) -> bool:
    """A kind that is not one of the usual ones, as a user's op may have, takes anything."""
    if listed := _LIST.fullmatch(kind):
        return isinstance(value, tuple) and all(_fits(item, listed[1]) for item in value)
    return kind not in _SCALARS or isinstance(value, _SCALARS[kind][0])


def _description(kind: str) -> str:
    if listed := _LIST.fullmatch(kind):
        return f"a list, each item {_description(listed[1])}"
    return _SCALARS[kind][1] if kind in _SCALARS else kind
