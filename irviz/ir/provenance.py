"""Where a node came from. It is given when the node is made, and never written into it later."""

import itertools
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self, TypeVar

from irviz.ir.source import Source
from irviz.ir.types import Type

next_serial = itertools.count().__next__
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class Span:
    """Where an expression came from in the user's model or code. It survives passes.

    `name` is the node's name and `tensor` its result's. `file`, `line` and `column` are its place
    in a source file, `code` the text there, and `scope` the path of the module that ran it.
    `phase` is what was derived from that line, such as "gradient", if the node is a part of that.
    `declared` is the type that the model gave the result, used where inference cannot tell.
    `record` is whatever else a format needs to write the node back as it was.
    """

    name: str = ""
    line: int = 0
    column: int = 0
    tensor: str = ""
    declared: Type | None = None
    record: Any = None
    file: str = ""
    # Of a function: the inputs with a default that were made constants on request.
    frozen_inputs: frozenset[str] = frozenset()
    code: str = ""
    scope: str = ""
    phase: str = ""

    @property
    def source(self) -> Source | None:
        """The line of code and the module, if either is known."""
        is_known = self.file or self.scope
        return Source(self.file, self.line, self.code, self.scope, self.phase) if is_known else None

    @property
    def source_name(self) -> Self:
        """This span, so that TVM's `span.source_name.name` is the node's name."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # The record holds parts of a file, which may be mapped.
        return Span, tuple(
            None if f.name == "record" else getattr(self, f.name) for f in fields(self)
        )


class Origin(NamedTuple):
    """A node's `lineage`, `made_for` and `span`."""

    lineage: int
    made_for: int | None
    span: Span | None

    def part(self, *, named: bool = True) -> "Origin":
        """The origin of a new node that is a part of this one's replacement."""
        span = self.span if named else None
        place = span and Span(
            span.name,
            span.line,
            span.column,
            file=span.file,
            code=span.code,
            scope=span.scope,
            phase=span.phase,
        )
        return Origin(next_serial(), self.lineage, place)


class Rewrite:
    """The making of a replacement for `old`. The nodes that are made meanwhile refer to it.

    The one that it returns has the lineage and the span of `old`, and the others are its parts. If
    it returns an older node, such as an operand, that stays itself.
    """

    __slots__ = ("_kind", "_old", "_result")
    running: ContextVar["Rewrite | None"] = ContextVar("rewrite", default=None)

    def __init__(self, old: Any) -> None:
        self._old: Origin = old.origin
        self._kind = type(old)
        self._result: int | None = None

    def run(self, build: Callable[..., _Result], *arguments: Any) -> _Result:
        """`build(*arguments)`, which is the replacement."""
        token = self.running.set(self)
        try:
            new: Any = build(*arguments)
        finally:
            self.running.reset(token)
        if getattr(new, "_made_in", None) is self:
            self._result = new.serial
        return new  # type: ignore[no-any-return]

    def origin_of(self, node: Any, own: Origin) -> Origin:
        """The origin of a node that was made here. `own` is what it would be elsewhere."""
        if self._result is None:
            return own
        if node.serial != self._result:
            span = own.span or self._old.part(named=node.takes_name).span
            return Origin(own.lineage, self._old.lineage, span)
        span = self._old.span
        if span is not None and type(node) is not self._kind:
            # A format's record describes one kind of node, and would mislead on another.
            span = replace(span, record=None)
        return self._old._replace(span=own.span or span)
