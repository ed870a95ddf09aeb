"""What each `%name` stands for at each point of one function's text.

TVM writes a shared expression in the first block that needs it, and refers to it from anywhere,
even from an earlier line. So a `%N` outlives its block, and may be used before a block that makes
it. Variables keep to their scope.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from irviz.ir import Expr, Span, TupleGetItem, Var, post_order
from irviz.text.tokens import Tokens

_FIELD = re.compile(r"\.([0-9]{1,9})\Z")
_MOST_FIELDS = 64


@dataclass
class _OpenBlock:
    start: int
    names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _EarlyUse:
    stand_in: Var
    position: int
    function_depth: int


class References:
    """Names are held as written, without the `%`. `free_names` are those of `free_var` lines."""

    def __init__(self, tokens: Tokens, free_names: set[str]) -> None:
        self._tokens = tokens
        self._free_names = free_names
        self._blocks = [_OpenBlock(0)]
        self._visible: defaultdict[str, list[Expr]] = defaultdict(list)
        self._lasting: dict[str, Expr] = {}
        self._early: dict[str, _EarlyUse] = {}
        self._made_later: dict[Expr, Expr] = {}
        self.function_depth = 0

    def open(self) -> None:
        """Start a block at the next token."""
        self._blocks.append(_OpenBlock(self._tokens.position))

    def close(self) -> None:
        """End the innermost block."""
        for name in self._blocks.pop().names:
            self._visible[name].pop()

    def bind(self, name: str, expr: Expr) -> None:
        """Let `name` stand for `expr` until the block ends."""
        self._visible[name].append(expr)
        self._blocks[-1].names.append(name)

    def bind_shared(self, name: str, expr: Expr) -> None:
        """Record `%name = expr;`."""
        if use := self._early.pop(name, None):
            if use.position >= self._blocks[-1].start:
                raise self._tokens.error_at(use.position, f"%{name} is used before it is made")
            self._made_later[use.stand_in] = expr
        self._lasting[name] = expr
        self.bind(name, expr)

    def bind_let(self, name: str, var: Var) -> None:
        """Bind a `let` variable, which a function written before it may have called already."""
        use = self._early.get(name)
        if use and use.function_depth > self.function_depth:
            self._made_later[self._early.pop(name).stand_in] = var
        self.bind(name, var)

    def bind_free(self, name: str, var: Var) -> None:
        """Record `free_var %name`."""
        if use := self._early.pop(name, None):
            self._made_later[use.stand_in] = var
        self._lasting[name] = var
        self.bind(name, var)

    def look_up(self, name: str, span: Callable[[], Span | None]) -> Expr:
        """What the token just taken stands for. In `%t.1`, the `.1` may be a field or a part."""
        if visible := self._visible.get(name):
            return visible[-1]
        whole, indices = name, list[int]()
        while not self._is_known(whole) and len(indices) < _MOST_FIELDS:
            if (last := _FIELD.search(whole)) is None:
                break
            whole = whole[: last.start()]
            indices.append(int(last[1]))
        if not (self._is_known(whole) or whole.isdigit()):
            whole, indices = name, []
        expr = self._find(whole)
        for index in reversed(indices):
            expr = TupleGetItem(expr, index)
        return expr.with_span(span()) if indices else expr

    def finish(self, root: Expr) -> Expr:
        """`root` with every early use joined to what it meant."""
        for name, use in self._early.items():
            raise self._tokens.error_at(use.position, f"%{name} is not defined here")
        if not self._made_later:
            return root
        later = self._made_later
        done: dict[Expr, Expr] = {}
        for node in post_order(root, children=lambda e: (later[e],) if e in later else e.children):
            parts = [
                done.get(part) for part in ((later[node],) if node in later else node.children)
            ]
            ready = [part for part in parts if part is not None]
            if len(ready) < len(parts):
                raise self._tokens.error("a binding of this function depends on itself", back=1)
            done[node] = ready[0] if node in later else node.with_children(ready)
        return done[root]

    def _is_known(self, name: str) -> bool:
        return bool(self._visible.get(name)) or name in self._lasting or name in self._free_names

    def _find(self, name: str) -> Expr:
        if visible := self._visible.get(name):
            return visible[-1]
        if name in self._lasting:
            return self._lasting[name]
        if name not in self._early:
            self._early[name] = _EarlyUse(Var(name), self._tokens.position - 1, self.function_depth)
        return self._early[name].stand_in
