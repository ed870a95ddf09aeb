"""Builds nested Let and If expressions from statements written in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from irviz.ir.errors import IRVizError
from irviz.ir.expr import Expr, If, Let, Var
from irviz.ir.types import Type


@dataclass
class _Scope:
    bindings: list[tuple[Var, Expr]] = field(default_factory=list)
    result: Expr | None = None
    awaiting_else: tuple[Expr, Expr] | None = None

    def expression(self) -> Expr:
        if self.awaiting_else is not None:
            raise IRVizError("an if_scope needs an else_scope after it")
        if self.result is None:
            raise IRVizError("a scope has no result: end it with ret()")
        body = self.result
        for variable, value in reversed(self.bindings):
            body = Let(variable, value, body)
        return body


class ScopeBuilder:
    """Collects `let`s, branches and a `ret`, then gives the whole with `get`."""

    def __init__(self) -> None:
        self._scopes = [_Scope()]

    def let(self, var: Var | str | tuple[str, Type], value: Expr) -> Var:
        """Bind `value` to a variable, a name, or a name and type. Gives the variable."""
        if not isinstance(var, Var):
            var = Var(var) if isinstance(var, str) else Var(*var)
        self._open_scope().bindings.append((var, value))
        return var

    def ret(self, value: Expr) -> None:
        """Make `value` the result of the current scope."""
        self._open_scope().result = value

    @contextmanager
    def if_scope(self, cond: Expr) -> Iterator[None]:
        """The branch taken when `cond` is true."""
        outer = self._open_scope()
        self._scopes.append(_Scope())
        yield
        outer.awaiting_else = cond, self._scopes.pop().expression()

    @contextmanager
    def else_scope(self) -> Iterator[None]:
        """The other branch of the `if_scope` just before."""
        outer = self._scopes[-1]
        if outer.awaiting_else is None:
            raise IRVizError("an else_scope must follow an if_scope")
        self._scopes.append(_Scope())
        yield
        outer.result = If(*outer.awaiting_else, self._scopes.pop().expression())
        outer.awaiting_else = None

    def get(self) -> Expr:
        """The expression built."""
        if len(self._scopes) > 1:
            raise IRVizError("get() belongs after the last if_scope or else_scope, not inside it")
        return self._scopes[0].expression()

    def _open_scope(self) -> _Scope:
        scope = self._scopes[-1]
        if scope.awaiting_else is not None:
            raise IRVizError("an if_scope needs an else_scope after it")
        if scope.result is not None:
            raise IRVizError("this scope already has its result")
        return scope
