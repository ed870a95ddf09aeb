"""Reads what holds no operands: literals, `meta[...]` references, attributes and comments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from irviz.ir import ANY, UNKNOWN, BodyRef, Constant, Span, TensorData
from irviz.text import literals
from irviz.text.comments import Comment, read_comment
from irviz.text.metadata import CONSTANTS
from irviz.text.tokens import Tokens
from irviz.text.type_reader import is_bracketed, read_dim, read_type, type_in_comment
from irviz.text.type_text import is_dtype

_Number = TypeVar("_Number")
_WORDS = {"True": True, "False": False, "None": None, "nullptr": None, "?": ANY}
_INTEGER_KINDS = ("runtime.BoxInt", "IntImm")
_NO_COMMENT = Comment()


class ValueReader:
    """`table` holds what `meta[kind][index]` stands for. `lenient` lets entries be missing."""

    def __init__(self, tokens: Tokens, table: Mapping[str, Sequence[Any]], lenient: bool) -> None:
        self._tokens = tokens
        self._table = table
        self._lenient = lenient
        self._constants: dict[int, Constant] = {}

    def comment(self) -> Comment:
        """The comment after the token just taken."""
        text = self._tokens.comments[self._tokens.position - 1]
        return read_comment(text) if text else _NO_COMMENT

    def span(self, *, keep_type: bool = False) -> Span | None:
        """The source in that comment. With `keep_type`, its type counts as declared."""
        text = self._tokens.comments[self._tokens.position - 1]
        if not text or (not keep_type and text.count("=") == 1 and text.startswith("/* ty=")):
            return None
        comment = read_comment(text)
        written = comment.declared or (comment.type if keep_type else None)
        declared = type_in_comment(written) if written else None
        return replace(comment.span or Span(), declared=declared) if declared else comment.span

    def at_number(self) -> bool:
        """Whether a number comes next, with or without a sign."""
        return literals.is_number(self._tokens.peek(self._tokens.peek() == "-")) is not None

    def scalar(self) -> Constant:
        """The number, `True` or `False` that comes next, as a constant."""
        if self._tokens.peek() in ("True", "False"):
            return self._commented(Constant(np.array(self._tokens.take() == "True")))
        return self._commented(Constant(self._number(literals.read_scalar)))

    def _commented(self, given: Constant) -> Constant:
        """`given`, as the comment after the token just taken describes it."""
        tensor = given.tensor.marked(is_default=True) if self.comment().is_default else given.tensor
        return Constant(tensor, self.span() or given.span)

    def constant(self) -> Constant:
        """The `meta[relay.Constant][i]` that comes next."""
        start = self._tokens.position
        kind, index = self._meta_reference()
        if kind != CONSTANTS:
            raise self._tokens.error_at(start, f"meta[{kind}] is not a constant")
        return self._constant(index, start)

    def at_attribute(self) -> bool:
        """Whether `name=` comes next."""
        return self._tokens.peek(1) == "=" and self._tokens.peek()[:1] not in ("%", "")

    def at_attribute_object(self) -> bool:
        """Whether `meta[relay.attrs.…]` comes next: attributes that TVM could not print."""
        return self._tokens.peek() == "meta" and self._tokens.peek(2).startswith("relay.attrs.")

    def attribute_name(self) -> str:
        """The name in the `name=` that comes next."""
        name = self._tokens.unquoted(self._tokens.take())
        self._tokens.take()
        return name

    def skip_meta_reference(self) -> None:
        """Pass over a `meta[...]` without looking it up."""
        self._meta_reference()

    def value(self) -> Any:
        """The value of an attribute. What only TVM can hold, such as a target, is ANY."""
        tokens, text = self._tokens, self._tokens.peek()
        if self.at_number():
            return self._number(literals.read_number)
        if text in _WORDS:
            return _WORDS[tokens.take()]
        if text.startswith('"') or is_dtype(text):
            return tokens.unquoted(tokens.take())
        if text.startswith('b"'):
            return self._bytes()
        if text == "meta":
            return self._meta_value()
        if is_bracketed(text, "Dim"):
            return read_dim(tokens)
        with tokens.nested():
            return self._composite_value()

    def _composite_value(self) -> Any:
        tokens = self._tokens
        if tokens.peek() in ("[", "("):
            return tuple([self.value() for _ in tokens.items("]" if tokens.take() == "[" else ")")])
        if tokens.accept("body"):
            tokens.expect("(")
            operand = tokens.integer()
            tokens.expect(",")
            body = BodyRef(operand, tokens.integer())
            tokens.expect(")")
            return body
        if tokens.accept("type"):
            tokens.expect("(")
            type_ = read_type(tokens)
            tokens.expect(")")
            return type_
        if tokens.peek() in ("VirtualDevice", "Target") and tokens.peek(1) == "(":
            tokens.take()
        elif tokens.peek() != "{":
            raise tokens.expected("an attribute's value")
        tokens.skip_brackets()
        return ANY

    def _number(self, read: Callable[[str], _Number]) -> _Number:
        sign = "-" if self._tokens.accept("-") else ""
        try:
            return read(sign + self._tokens.take())
        except ValueError as error:
            raise self._tokens.error(str(error), back=1) from None

    def _bytes(self) -> bytes:
        try:
            return self._tokens.unquoted(self._tokens.take()[1:]).encode("latin-1")
        except UnicodeEncodeError:
            raise self._tokens.error("bytes run from \\u0000 to \\u00ff", back=1) from None

    def _meta_reference(self) -> tuple[str, int]:
        tokens = self._tokens
        tokens.expect("meta")
        tokens.expect("[")
        kind = tokens.take()
        tokens.expect("]")
        tokens.expect("[")
        index = tokens.integer()
        tokens.expect("]")
        return kind, index

    def _meta_value(self) -> Any:
        start = self._tokens.position
        kind, index = self._meta_reference()
        if kind == CONSTANTS:
            return self._constant(index, start)
        if kind not in _INTEGER_KINDS:
            return ANY
        entry = self._entry(kind, index, start)
        return ANY if entry is None else entry

    def _constant(self, index: int, start: int) -> Constant:
        if index not in self._constants:
            entry = self._entry(CONSTANTS, index, start)
            if entry is None:
                type_ = type_in_comment(self.comment().type) or UNKNOWN
                reason = f"meta[{CONSTANTS}][{index}] has no data: the text came without it"
                entry = TensorData(type_, missing=reason)
            given = entry if isinstance(entry, Constant) else Constant(entry)
            self._constants[index] = self._commented(given)
        return self._constants[index]

    def _entry(self, kind: str, index: int, start: int) -> Any:
        entries = self._table.get(kind, ())
        entry = entries[index] if index < len(entries) else None
        if entry is None and not self._lenient:
            raise self._tokens.error_at(
                start,
                f"meta[{kind}][{index}] is neither in a #[metadata] section nor in "
                "init_meta_table (irviz.load opens a file without it)",
            )
        return entry
