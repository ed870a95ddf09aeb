"""Spans, as TVM makes them."""

from typing import Any

from irviz import ir
from irviz.ir import SourceName
from irviz.tir import StandIn

__all__ = ["SourceName", "Span"]


class Span(metaclass=StandIn):
    """Gives an `irviz.ir.Span`, which keeps where the source starts but not where it ends."""

    _actual = ir.Span

    def __new__(
        cls, source_name: str, line: int, end_line: int, column: int, end_column: int
    ) -> Any:
        return ir.Span(str(source_name), line, column)
