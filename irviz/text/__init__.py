"""Relay's text format: the numbering, the printer and the parser."""

from irviz.text.numbering import Numbering, number
from irviz.text.printing import Line, astext, exact_text, lines, locate, to_text

__all__ = ["Line", "Numbering", "astext", "exact_text", "lines", "locate", "number", "to_text"]
