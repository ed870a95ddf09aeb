"""Relay's text format: the numbering, the printer and the parser."""

from irviz.text.numbering import Numbering, number
from irviz.text.parsing import parse, parse_expr
from irviz.text.printing import Line, astext, exact_text, lines, locate, to_text
from irviz.text.tokens import ParseError

__all__ = [
    "Line", "Numbering", "ParseError", "astext", "exact_text", "lines", "locate", "number", "parse",
    "parse_expr", "to_text",
]  # fmt: skip
