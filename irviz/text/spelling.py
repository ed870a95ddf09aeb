"""The text of everything that fits on one line: names, constants, calls, attributes, comments."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from irviz.ir import (
    UNKNOWN,
    BodyRef,
    Call,
    Constant,
    Expr,
    GlobalVar,
    If,
    Let,
    Op,
    SymbolicDim,
    Tuple,
    TupleGetItem,
    Type,
    Var,
    dims,
)
from irviz.ir.errors import SaveError
from irviz.ir.names import NameScope
from irviz.text import versions
from irviz.text.comments import span_fields
from irviz.text.layout import TextLayout
from irviz.text.literals import float_text, scalar_text
from irviz.text.names import quote, stem_of, variable_text, word_text
from irviz.text.type_text import dim_text, type_text


@dataclass(frozen=True)
class Style:
    """The choices of one printing.

    exact: lose nothing, at the price of text that differs from TVM's.
    annotate: gives the text after each expression and op, in place of the usual comment.
    types: gives the type of each expression, in place of the one that InferType left on it.
    """

    version: str = versions.CURRENT
    exact: bool = False
    annotate: Callable[[Any], str] | None = None
    types: Callable[[Expr], Type] | None = None


class Speller:
    """Spells the expressions of one text. Names and numbers run on from function to function."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self.constants: dict[Constant, int] = {}
        self._echoes: dict[str, dict[Expr, int]] = {}
        self._allotted = NameScope(separator="")
        self._next_number = 0
        self._names: dict[Expr, str] = {}
        self._taken: set[str] = set()
        self._references: dict[Expr, str] = {}
        self._literals: dict[Expr, str] = {}
        self._op_texts: dict[Op, str] = {}

    @property
    def has_metadata(self) -> bool:
        """Whether the text so far refers to a metadata section."""
        return bool(self.constants or self._echoes)

    def enter(self, layout: TextLayout) -> None:
        """Give out the numbers, names and `meta` indices of the next function."""
        first = self._next_number
        self._next_number += len(layout.numbers)
        self._references = {expr: f"%{first + n}" for expr, n in layout.numbers.items()}
        # Two uses of one literal would read back as two constants.
        uses = Counter(c for e in layout.visited for c in e.children) if self.style.exact else {}
        for expr in layout.visited:
            if isinstance(expr, Var):
                name = self._names[expr] = self._allotted.claim(stem_of(expr.name_hint))
                self._references[expr] = f"%{variable_text(name)}"
                self._taken.add(self._references[expr])
            elif isinstance(expr, Constant):
                literal = scalar_text(expr.tensor, exact=self.style.exact)
                is_inline = literal and uses.get(expr, 0) < 2
                self._literals[expr] = literal if literal and is_inline else self._meta(expr)
            elif isinstance(expr, Call) and expr.attrs:
                self._echoed_operands(expr)
                for constant in constants_among(tuple(expr.attrs.values())):
                    self._meta(constant)

    def reference(self, expr: Expr) -> str:
        """How an operand is written."""
        if (text := self._references.get(expr)) is None:
            is_global = isinstance(expr, GlobalVar)
            text = self.simple(expr) if is_global else self._literals[expr]
            text = self._references[expr] = text + self.comment(expr)
        return text

    def declaration(self, var: Var) -> str:
        """A variable where it is bound."""
        type_ = "" if var.type_annotation is None else f": {type_text(var.type_annotation)}"
        return f"{self._references[var]}{type_}{self.comment(var)}"

    def simple(self, expr: Expr) -> str:
        """An expression that holds no block, without its comment."""
        if isinstance(expr, Call):
            parts = [*map(self.reference, expr.args), *self._call_attrs(expr)]
            callee = self._op(expr.op) if isinstance(expr.op, Op) else self.reference(expr.op)
            return f"{callee}({', '.join(parts)})"
        if isinstance(expr, Tuple):
            comma = "," if len(expr.fields) == 1 else ""
            return f"({', '.join(map(self.reference, expr.fields))}{comma})"
        if isinstance(expr, TupleGetItem):
            whole = self.reference(expr.tuple_value)
            # `%input.1` may be a variable's name, and `1.0` is a number.
            is_ambiguous = f"{whole}.{expr.index}" in self._taken or whole[0] != "%"
            return f"({whole}).{expr.index}" if is_ambiguous else f"{whole}.{expr.index}"
        if isinstance(expr, GlobalVar):
            return f"@{variable_text(expr.name_hint)}"
        return self._literals.get(expr) or self._references[expr]

    def attributes(self, attrs: Mapping[str, Any], *, exact: bool = False) -> list[str]:
        """Each attribute as `name=value`."""
        exact = exact or self.style.exact
        return [f"{word_text(name)}={self._value(value, exact)}" for name, value in attrs.items()]

    def comment(self, expr: Expr) -> str:
        """What follows an expression, with its leading space."""
        if self.style.annotate is not None:
            return self.style.annotate(expr) or ""
        is_old = self.style.version == versions.OLD
        if isinstance(expr, If | Let | GlobalVar) and not self.style.exact:
            return ""
        if isinstance(expr, Let | GlobalVar) or (is_old and not isinstance(expr, Call | Constant)):
            return ""
        type_ = self._type(expr)
        fields = [] if type_ is None else [f"ty={type_text(type_)}"]
        if expr.span is not None and not is_old:
            fields += span_fields(expr.span, exact=self.style.exact)
        if self.style.exact and isinstance(expr, Constant) and expr.input_name:
            fields.append("default=True")
        if isinstance(expr, Var):
            if not self.style.exact:
                fields = [field for field in fields if field != f"tensor={quote(expr.name_hint)}"]
            elif self._names[expr] != expr.name_hint:
                fields.append(f"name={quote(expr.name_hint)}")
        return f" /* {' '.join(fields)} */" if fields else ""

    def _type(self, expr: Expr) -> Type | None:
        type_ = expr.inferred_type if self.style.types is None else self.style.types(expr)
        if type_ is not None:
            return type_
        # Nothing else could tell a reader of the text these two types.
        if isinstance(expr, Constant) and expr.tensor.missing is not None:
            return None if expr.tensor.type == UNKNOWN else expr.tensor.type
        if expr.span and isinstance(expr, Call) and isinstance(expr.op, Op):
            return None if expr.op.is_known else expr.span.declared
        return None

    def _op(self, op: Op) -> str:
        if op not in self._op_texts:
            note = self.style.annotate(op) if self.style.annotate else ""
            self._op_texts[op] = word_text(op.name) + (note or "")
        return self._op_texts[op]

    def _call_attrs(self, call: Call) -> list[str]:
        op, attrs = call.op, call.attrs
        if not attrs or not isinstance(op, Op):
            return self.attributes(attrs)
        shown = dict(
            versions.with_short_padding(op, attrs) if self.style.version == versions.OLD else attrs
        )
        for param in op.attrs or ():
            value = shown[param.name]
            is_default = value == param.default
            if is_default and (not self.style.exact or repr(value) == repr(param.default)):
                del shown[param.name]
        exact = op.dialect.syntax.exact_floats
        try:
            return [*self._echoed_operands(call), *self.attributes(shown, exact=exact)]
        except SaveError as error:
            source = f", at {call.span.source}" if call.span and call.span.source else ""
            raise SaveError(f"{op} exists only in this process: {error}{source}") from None

    def _echoed_operands(self, call: Call) -> list[str]:
        op = call.op
        names = op.dialect.syntax.echoed.get(op.name, ()) if isinstance(op, Op) else ()
        if not names or self.style.exact:
            return []
        return [f"{name}={self._meta(arg)}" for name, arg in zip(names, call.args, strict=False)]

    def _meta(self, expr: Expr) -> str:
        if isinstance(expr, Constant):
            return f"meta[relay.Constant][{self.constants.setdefault(expr, len(self.constants))}]"
        kind = type(expr).__name__
        indices = self._echoes.setdefault(kind, {})
        return f"meta[relay.{kind}][{indices.setdefault(expr, len(indices))}]"

    def _value(self, value: Any, exact: bool) -> str:
        match value:
            case None | bool() | int():
                return str(value)
            case float():
                return float_text(value, exact=exact)
            case str():
                return quote(value)
            case tuple():
                return f"[{', '.join(self._value(item, exact) for item in value)}]"
            case bytes():
                return f"b{json.dumps(value.decode('latin-1'))}"
            case Constant():
                source = span_fields(value.span, exact=self.style.exact) if value.span else []
                fields = " ".join([f"ty={type_text(value.tensor.type)}", *source])
                return f"{self._meta(value)} /* {fields} */"
            case BodyRef():
                return f"body({value.operand}, {value.captures})"
            case dims.Any():
                return "?"
            case SymbolicDim():
                return f"Dim[{dim_text(value)}]"
            case Type():
                return f"type({type_text(value)})"
        if self.style.exact:
            raise SaveError(f"an attribute that is a {type(value).__name__} has no text form")
        return quote(repr(value))


def constants_among(values: tuple[Any, ...]) -> Iterator[Constant]:
    """The constants in `values` and in the tuples among them, as attributes have."""
    for value in values:
        if isinstance(value, Constant):
            yield value
        elif isinstance(value, tuple):
            yield from constants_among(value)
