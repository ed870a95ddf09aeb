"""Reads types and dimensions."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from irviz.ir import (
    ANY,
    UNKNOWN,
    Dim,
    FuncType,
    OptionalType,
    SequenceType,
    TensorType,
    TupleType,
    Type,
    dims,
)
from irviz.ir.errors import TypeRuleError
from irviz.text.names import STRING
from irviz.text.tokens import END, MAX_NESTING, ParseError, Tokens
from irviz.text.type_text import SYMBOL, is_dtype

_Result = TypeVar("_Result")
_WRAPPERS: dict[str, Callable[[Type], Type]] = {"Sequence": SequenceType, "Optional": OptionalType}
_EXTREMES = {"min": dims.minimum, "max": dims.maximum}
_MOST_PARTS = 4096
_PART = re.compile(rf"meta\[[\w.]*\]\[\d+\]|[0-9]+(?:i[0-9]+)?|{SYMBOL}|{STRING}|//|\S")
_INTEGER = re.compile(r"([0-9]{1,40})(?:i[0-9]+)?")
_is_symbol = re.compile(SYMBOL).fullmatch
_is_bracketed = re.compile(r"(Tensor|Dim)\s*\[").match


def read_type(tokens: Tokens) -> Type:
    """The type that comes next."""
    text = tokens.peek()
    if is_bracketed(text, "Tensor"):
        return _read_bracketed(tokens, _tensor)
    if is_dtype(text) or text.startswith('"'):
        if not (dtype := tokens.unquoted(tokens.take())).isprintable():
            raise tokens.error(f"{dtype!r} cannot be the name of a dtype", back=1)
        return TensorType((), dtype)
    if tokens.accept("?"):
        return UNKNOWN
    with tokens.nested():
        return _composite(tokens)


def read_dim(tokens: Tokens) -> Dim:
    """The `Dim[...]` that comes next."""
    return _read_bracketed(tokens, lambda text: _Brackets(text).dim())


def is_bracketed(text: str, word: str) -> bool:
    """Whether a token is `word[...]`."""
    return text.startswith(word) and _is_bracketed(text) is not None


@lru_cache(maxsize=1024)
def type_in_comment(text: str | None) -> Type | None:
    """The type that a comment gives, or None: a comment is never at fault."""
    try:
        tokens = Tokens(text or "")
        type_ = read_type(tokens)
    except ParseError:
        return None
    return type_ if tokens.peek() == END and type_ != UNKNOWN else None


def _composite(tokens: Tokens) -> Type:
    text = tokens.peek()
    if tokens.accept("("):
        fields = [read_type(tokens) for _ in tokens.items(")")]
        is_grouping = len(fields) == 1 and tokens.peek(-2) != ","
        return fields[0] if is_grouping else TupleType(fields)
    if tokens.accept("fn"):
        tokens.expect("(")
        parameters = [read_type(tokens) for _ in tokens.items(")")]
        tokens.expect("->", "before the result's type")
        return FuncType(parameters, read_type(tokens))
    if text in _WRAPPERS:
        tokens.take()
        tokens.expect("[")
        element = read_type(tokens)
        tokens.expect("]")
        return _WRAPPERS[text](element)
    if _is_symbol(text) and tokens.peek(1) in ("[", "("):
        raise tokens.error(f"{text}: algebraic data types and references are out of scope")
    raise tokens.expected("a type, such as float32 or Tensor[(2, 3), float32]")


class _Fault(Exception):
    """Its arguments are the reason and the offset within the token."""


def _read_bracketed(tokens: Tokens, read: Callable[[str], _Result]) -> _Result:
    try:
        return read(tokens.take())
    except _Fault as fault:
        raise tokens.error_at(tokens.position - 1, *fault.args) from None


@lru_cache(maxsize=4096)
def _tensor(text: str) -> TensorType:
    return _Brackets(text).tensor()


class _Brackets:
    """Reads the inside of one `Tensor[...]` or `Dim[...]` token."""

    def __init__(self, text: str) -> None:
        self._parts = _PART.finditer(text, text.index("[") + 1)
        self._end = len(text)
        self._next, self._offset, self._count = END, 0, 0
        self._take()

    def tensor(self) -> TensorType:
        shape: list[Dim] | None = None
        if not self._accept("?"):
            self._expect("(", "'(' to open the shape")
            shape = []
            while not self._accept(")"):
                shape.append(self._sum(0))
                if self._next != ")":
                    self._expect(",", "',' or ')'")
        self._expect(",", "',' and a dtype after the shape")
        if not (is_dtype(self._next) or self._next.startswith('"')):
            raise _Fault(f"{self._next!r} is not a dtype, as float32 and int64 are", self._offset)
        offset, dtype = self._offset, self._name()
        if not dtype.isprintable():
            raise _Fault(f"{dtype!r} cannot be the name of a dtype", offset)
        self._expect("]", "']'")
        return TensorType(shape, dtype)

    def dim(self) -> Dim:
        dim = self._sum(0)
        self._expect("]", "']'")
        return dim

    def _sum(self, depth: int) -> Dim:
        total = self._product(depth)
        while self._next in ("+", "-"):
            sign = 1 if self._take() == "+" else -1
            total = total + sign * self._product(depth)
        return total

    def _product(self, depth: int) -> Dim:
        total = self._factor(depth)
        while self._next in ("*", "//"):
            offset, is_division = self._offset, self._take() == "//"
            factor = self._factor(depth)
            try:
                total = total // factor if is_division else total * factor
            except (TypeRuleError, ZeroDivisionError):
                raise _Fault("a dimension is divided by zero", offset) from None
            if isinstance(total, int) and total.bit_length() > 256:
                raise _Fault("this dimension is too large", offset)
        return total

    def _factor(self, depth: int) -> Dim:
        if depth > MAX_NESTING:
            raise _Fault(f"a dimension may nest at most {MAX_NESTING} deep", self._offset)
        if integer := _INTEGER.fullmatch(self._next):
            self._take()
            return int(integer[1])
        if self._next == "?" or self._next.startswith("meta["):
            self._take()
            return ANY
        if self._accept("-"):
            return -self._factor(depth + 1)
        if self._accept("("):
            inner = self._sum(depth + 1)
            self._expect(")", "')'")
            return inner
        if self._next in _EXTREMES:
            pick = _EXTREMES[self._take()]
            self._expect("(", "'('")
            left = self._sum(depth + 1)
            self._expect(",", "','")
            right = self._sum(depth + 1)
            self._expect(")", "')'")
            return pick(left, right)
        if _is_symbol(self._next) or self._next.startswith('"'):
            return dims.symbol(self._name())
        raise _Fault(f"expected a dimension, found {self._next[:40]!r}", self._offset)

    def _name(self) -> str:
        offset, text = self._offset, self._take()
        try:
            return str(json.loads(text)) if text.startswith('"') else text
        except ValueError:
            raise _Fault("this string is not closed, or has a bad escape", offset) from None

    def _take(self) -> str:
        taken, part = self._next, next(self._parts, None)
        self._next, self._offset = (part[0], part.start()) if part else (END, self._end)
        self._count += 1
        if self._count > _MOST_PARTS:
            raise _Fault(f"a tensor type may have at most {_MOST_PARTS} parts", self._offset)
        return taken

    def _accept(self, text: str) -> bool:
        return self._next == text and self._take() == text

    def _expect(self, text: str, wanted: str) -> None:
        if not self._accept(text):
            raise _Fault(f"expected {wanted}, found {self._next[:40]!r}", self._offset)
