"""Short texts for what a box and the inspector show: types, constants and attributes."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from irviz.formats.private_paths import without_folders
from irviz.ir import (
    Attrs,
    BodyRef,
    Call,
    Constant,
    Expr,
    Function,
    FuncType,
    GlobalVar,
    If,
    Let,
    Op,
    OptionalType,
    SequenceType,
    Source,
    TensorType,
    TupleGetItem,
    TupleType,
    Type,
    Var,
)
from irviz.ir.dialect import dialect_of, resolved
from irviz.ir.errors import IRVizError
from irviz.view.preview.elements import exact_text

_SHORT_KINDS = {"bfloat": "bf", "complex": "c", "float": "f", "int": "i", "uint": "u"}
_MOST_SHOWN_ELEMENTS = 6
_LONGEST_VALUE = 400
#: The attributes worth a place in a box, most telling first.
_HEADLINES = (
    "kernel_shape", "kernel_size", "pool_size", "strides", "group", "groups", "axis", "axes",
    "perm", "newshape", "dtype", "to", "mode", "equation", "units", "Composite",
)  # fmt: skip
_UNREMARKABLE = re.compile(r"(strides|groups?)=\[?1(, 1)*\]?|.*=(None|)")


@lru_cache(maxsize=4096)
def type_label(type_: Type) -> str:
    """Such as `f32[batch,12,?]`, or "" if nothing is known."""
    match type_:
        case TensorType():
            dtype = re.sub(r"^[a-z]+(?=\d)", lambda m: _SHORT_KINDS.get(m[0], m[0]), type_.dtype)
            if not type_.has_rank:
                return f"{dtype}[…]"
            dims = ",".join(str(dim).replace(", ", ",") for dim in type_.shape)
            return f"{dtype}[{dims}]" if dims else dtype
        case TupleType():
            return f"({', '.join(type_label(field) or '?' for field in type_.fields)})"
        case SequenceType():
            return f"seq({type_label(type_.element) or '?'})"
        case OptionalType():
            return f"optional({type_label(type_.element) or '?'})"
        case FuncType():
            return f"fn → {type_label(type_.ret_type) or '?'}"
    return ""


def op_label(expr: Expr) -> str:
    """The title of an expression's box."""
    match expr:
        case Call(op=Op(name=name)):
            return name
        case Call(op=GlobalVar(name_hint=name)) | GlobalVar(name_hint=name):
            return f"@{name}"
        case Call():
            return "call"
        case TupleGetItem():
            return f"item {expr.index}"
        case Var():
            return "parameter"
    return {Function: "fn", If: "if", Let: "let", Constant: "constant"}.get(type(expr), "tuple")


def source_label(source: Source | None) -> tuple[str, ...]:
    """The place and the text of a line of code, or nothing."""
    if source is None:
        return ()
    return source.place + source.in_phase, without_folders(source.text[:_LONGEST_VALUE])


def constant_label(constant: Constant) -> str:
    """The elements of a scalar or a short vector, else "". No large tensor is read."""
    type_ = constant.tensor.type
    if constant.tensor.missing is not None:
        return "no data"
    is_short = isinstance(type_, TensorType) and type_.is_static and type_.rank <= 1
    if not (isinstance(type_, TensorType) and is_short and int(type_.size) <= _MOST_SHOWN_ELEMENTS):
        return ""
    try:
        elements = ", ".join(map(exact_text, constant.array.flat))
    except IRVizError:
        return "unreadable"  # Its preview gives the reason.
    return f"[{elements}]" if type_.rank else elements


@lru_cache(maxsize=4096)
def attribute_labels(op: str, attrs: Attrs) -> tuple[tuple[str, str], ...]:
    """Each attribute's name and value as text."""
    hook = dialect_of(op).shown_attribute
    labels = {
        name: _value_label(resolved(hook)(name, value) if hook else value)
        for name, value in attrs.items()
    }
    return tuple(
        (name, label if len(label) <= _LONGEST_VALUE else label[:_LONGEST_VALUE] + "…")
        for name, label in labels.items()
    )


@lru_cache(maxsize=4096)
def headline(attributes: tuple[tuple[str, str], ...]) -> str:
    """The one or two attributes that say most about a call, such as `axis=1`."""
    values = dict(attributes)
    items = (f"{name}={values[name]}" for name in _HEADLINES if name in values)
    return " ".join([item for item in items if not _UNREMARKABLE.fullmatch(item)][:2])


def _value_label(value: Any) -> str:
    match value:
        case tuple():
            return f"[{', '.join(_value_label(item) for item in value[:_LONGEST_VALUE])}]"
        case Constant():
            return f"{type_label(value.tensor.type)} {constant_label(value)}".strip()
        case BodyRef():
            return f"the graph at operand {value.operand}"
        case TensorType():
            return type_label(value)
    return str(value)
