"""Splits text into tokens, and reports a fault with its line, its column and the line itself."""

from __future__ import annotations

import itertools
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from irviz.ir.errors import LoadError
from irviz.text.literals import NUMBER
from irviz.text.names import VARIABLE, WORD

END = ""
MAX_NESTING = 64
_WIDEST_EXCERPT = 120

# A string, a comment or a bracket that is never closed still matches, so no text is scanned twice.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = r"/\*(?s:.*?)\*/"
_KINDS = (
    r"[(),;\[\]{}]",
    r"%\w++(?=:(?:Tensor\[|fn\s*+\())",
    rf"[%@](?:{VARIABLE}|{_STRING})",
    # One token, because within the brackets `//` divides.
    rf"(?:Tensor|Dim)\s*+\[(?:[^\[\]\"]++|{_STRING}|\[[\w.]*+\])*+\]?",
    NUMBER,
    rf"b?{_STRING}",
    WORD,
    r"->|[<>=!]=|/\*(?s:.*)|\S|\Z",
)
_TOKEN = re.compile(
    rf"(?:\s++|//.*+|{_COMMENT})*+ ({'|'.join(_KINDS)}) (?:[^\S\n]*+({_COMMENT}))?", re.VERBOSE
)


class ParseError(LoadError):
    """Text is not a program. `line` and `column` count from 1."""

    line = column = 0

    @classmethod
    def at(cls, source: str, offset: int, reason: str) -> ParseError:
        """The error for a fault at `offset`, showing its line."""
        start = source.rfind("\n", 0, offset) + 1
        line, column = source.count("\n", 0, start) + 1, offset - start + 1
        first = max(start, offset - _WIDEST_EXCERPT * 2 // 3)
        excerpt = source[first : first + _WIDEST_EXCERPT].partition("\n")[0]
        excerpt = "".join(char if char.isprintable() else " " for char in excerpt)
        marker = " " * (offset - first) + "^"
        error = cls(f"line {line}, column {column}: {reason}\n  {excerpt}\n  {marker}")
        error.line, error.column = line, column
        return error


class Tokens:
    """A cursor over the tokens of a text. `comments[i]` is the comment right after token `i`."""

    def __init__(self, source: str) -> None:
        self.source = source
        found = _TOKEN.findall(source)
        self.texts: list[str] = [text for text, _ in found] + [END, END]
        self.comments: list[str] = [comment for _, comment in found] + ["", ""]
        self.position = 0
        self._nesting = 0

    def peek(self, ahead: int = 0) -> str:
        """A token that is still to come."""
        return self.texts[self.position + ahead]

    def take(self) -> str:
        """The next token, which is then behind. The end is never passed."""
        text = self.texts[self.position]
        if text == END:
            raise self.error("the text ends too early")
        self.position += 1
        return text

    def accept(self, text: str) -> bool:
        """Take the next token if it is `text`."""
        if self.texts[self.position] != text:
            return False
        self.position += 1
        return True

    def expect(self, text: str, purpose: str = "") -> None:
        """Take the next token, which must be `text`."""
        if not self.accept(text):
            raise self.expected(f"'{text}' {purpose}".strip())

    def items(self, closer: str) -> Iterator[None]:
        """Yields at each item of a list with commas, and takes its `closer`."""
        while not self.accept(closer):
            yield
            if not self.accept(",") and self.peek() != closer:
                raise self.expected(f"',' or '{closer}'")

    def integer(self) -> int:
        """Take a whole number that is not negative."""
        text = self.peek()
        if not (text.isascii() and text.isdigit() and len(text) < 20):
            raise self.expected("a whole number")
        return int(self.take())

    def unquoted(self, text: str) -> str:
        """`text`, a part of the token just taken, without its quotes if it has any."""
        try:
            return str(json.loads(text, strict=False)) if text.startswith('"') else text
        except ValueError:
            raise self.error("this string is not closed, or has a bad escape", back=1) from None

    def skip_brackets(self) -> None:
        """Pass over the bracket that comes next, and all that it holds."""
        depth = 0
        while True:
            text = self.take()
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            if depth <= 0:
                return

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count one more level of a type or an attribute's value."""
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise self.error(f"types and attributes may nest at most {MAX_NESTING} deep")
        yield
        self._nesting -= 1

    def expected(self, what: str) -> ParseError:
        """The error for a next token that is not `what`."""
        text = self.peek()
        if text.startswith("/*"):
            return self.error("this comment is not closed")
        found = "the end of the text" if text == END else repr(text[:40])
        if len(text) == 1 and not text.isascii():
            found += f" ({unicodedata.name(text, 'a special character').lower()})"
        return self.error(f"expected {what}, found {found}")

    def error(self, reason: str, *, back: int = 0) -> ParseError:
        """The error for the next token, or for one `back` tokens before it."""
        return self.error_at(self.position - back, reason)

    def error_at(self, position: int, reason: str, offset: int = 0) -> ParseError:
        """The error for the token at `position`, `offset` characters into it."""
        if self.texts[position] == END:
            return ParseError.at(self.source, len(self.source.rstrip()), reason)
        match = next(itertools.islice(_TOKEN.finditer(self.source), position, None))
        return ParseError.at(self.source, match.start(1) + offset, reason)
