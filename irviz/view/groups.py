"""The nested frames of a graph: functions, branches and bodies, and name scopes within them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from irviz.analysis.name_scopes import name_scope
from irviz.ir import BodyRef, Call, Expr, Function, If, IRModule, Trait, post_order
from irviz.ir.expr import traits_of

TOP = -1
_DEEPEST_SCOPE = 32
ScopePath = tuple[str, ...]


class Groups:
    """`listed` has each group after its parent. `of` gives an expression's innermost one.

    `frame` gives its innermost function, branch or body, which is TOP if it always runs.
    `repeating` has the frames that may run more than once: loops, functions and those in them.
    """

    def __init__(self, module: IRModule, functions: Sequence[str]) -> None:
        """The first of `functions` is the one that is shown."""
        self.listed: list[dict[str, Any]] = []
        self.frame: dict[Expr, int] = {}
        self.of: dict[Expr, int] = {}
        self.repeating: set[int] = set()
        self._depths = {TOP: 0}
        self._frame_around: dict[int, int] = {}
        self._scopes: dict[tuple[int, tuple[str, ...]], int] = {}
        self._scope_of_frame: dict[int, tuple[str, ...]] = {TOP: ()}
        self._body_names: dict[Expr, tuple[str, Expr]] = {}
        for name in functions:
            is_shown = name == functions[0]
            frame = TOP if is_shown else self._open(f"@{name}", "function", TOP, ())
            self._place(module[name], frame)

    def may_repeat(self, node: Expr) -> bool:
        """Whether `node` may have several values in one run of the whole."""
        return self.frame.get(node) in self.repeating

    def _place(self, root: Function, frame: int) -> None:
        """Put each expression in the innermost frame that holds all of its users."""
        self.frame[root] = frame
        scopes = _scopes(order := post_order(root))
        for node in reversed(order):
            frame, scope = self.frame[node], scopes[node]
            if isinstance(node, Function) and node is not root:
                label, owner = self._body_names.get(node, ("fn", node))
                kind = "function" if owner is node else "body"
                frame = self.frame[node] = self._open(label, kind, frame, name_scope(owner))
                scope = ()
                if Trait.LOOPS in traits_of(owner):
                    self.repeating.add(frame)
            self.of[node] = self._scope(frame, scope)
            if isinstance(node, Call):
                self._body_names.update((body, (name, node)) for name, body, _ in bodies(node))
            inner = [frame] * len(node.children)
            if isinstance(node, If):
                inner[1:] = [self._open(label, "body", frame, scope) for label in ("then", "else")]
            for child, child_frame in zip(node.children, inner, strict=True):
                self.frame[child] = self._common(self.frame.get(child, child_frame), child_frame)

    def _open(self, label: str, kind: str, around: int, scope: tuple[str, ...]) -> int:
        frame = self._add(label, kind, self._scope(around, scope))
        self._frame_around[frame] = around
        if kind == "function" or around in self.repeating:
            self.repeating.add(frame)
        self._depths[frame] = self._depths[around] + 1
        self._scope_of_frame[frame] = scope or self._scope_of_frame[around]
        return frame

    def _scope(self, frame: int, scope: tuple[str, ...]) -> int:
        scope = scope[:_DEEPEST_SCOPE]
        if (frame, scope) not in self._scopes:
            # Names inside a body repeat the scope of the node that holds it.
            outer = self._scope_of_frame[frame]
            group = frame
            for end in range(len(outer) if scope[: len(outer)] == outer else 0, len(scope)):
                key = frame, scope[: end + 1]
                if key not in self._scopes:
                    self._scopes[key] = self._add(scope[end], "scope", group)
                group = self._scopes[key]
            self._scopes[frame, scope] = group
        return self._scopes[frame, scope]

    def _add(self, label: str, kind: str, parent: int) -> int:
        self.listed.append({"label": label, "kind": kind, "parent": parent})
        return len(self.listed) - 1

    def _common(self, one: int, other: int) -> int:
        while one != other and TOP not in (one, other):
            if self._depths[one] < self._depths[other]:
                one, other = other, one
            one = self._frame_around[one]
        return one if one == other else TOP


def _scopes(order: Sequence[Expr]) -> dict[Expr, ScopePath]:
    """A node whose name has no scope, as a fused one's, is put in the one around it."""
    scopes = {node: name_scope(node) for node in order}
    if not any(scopes.values()):
        return scopes
    above: dict[Expr, ScopePath] = {}
    below: dict[Expr, ScopePath] = {}

    def meet(known: dict[Expr, ScopePath], node: Expr, scope: ScopePath | None) -> None:
        if scope is not None:
            known[node] = _shared(known.get(node, scope), scope)

    for node in order:
        for child in () if scopes[node] else node.children:
            if child.children:  # A weight's name says nothing of the flow.
                meet(above, node, scopes[child] or above.get(child))
    for node in reversed(order):
        for child in node.children:
            meet(below, child, scopes[node] or below.get(node))
    return scopes | {node: _shared(scope, below.get(node, ())) for node, scope in above.items()}


def _shared(one: ScopePath, other: ScopePath) -> ScopePath:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return tuple(name for name, _ in pairs)


def bodies(call: Call) -> Iterator[tuple[str, Function, Sequence[Expr]]]:
    """The subgraphs among a call's operands: attribute name, function and captured values."""
    if not any(isinstance(arg, Function) for arg in call.args):
        return
    for name, value in call.attrs.items():
        for item in value if isinstance(value, tuple) else (value,):
            if isinstance(item, BodyRef) and isinstance(body := call.args[item.operand], Function):
                yield name, body, call.args[item.operand + 1 :][: item.captures]
