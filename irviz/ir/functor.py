"""Visitors to subclass, with a method for each kind of expression. They recurse to any depth."""

from collections.abc import Callable
from typing import Any

from irviz.ir.deep_calls import DeepCalls
from irviz.ir.errors import IRVizError
from irviz.ir.expr import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Tuple,
    TupleGetItem,
    Var,
)
from irviz.ir.operator import Op
from irviz.ir.provenance import Rewrite

_METHODS: dict[type, str] = {
    Call: "visit_call",
    Op: "visit_op",
    Var: "visit_var",
    Constant: "visit_constant",
    Tuple: "visit_tuple",
    TupleGetItem: "visit_tuple_getitem",
    Function: "visit_function",
    Let: "visit_let",
    If: "visit_if",
    GlobalVar: "visit_global_var",
}


class ExprFunctor:
    """Calls the `visit_*` method for an expression's kind, once for each expression.

    The results are kept in `memo_map`. A subclass's `__init__` must call this one.
    """

    def __init__(self) -> None:
        self.memo_map: dict[Expr | Op, Any] = {}
        self._deep_calls = DeepCalls()

    def visit(self, expr: Expr | Op) -> Any:
        """The result of the method for `expr`'s kind."""
        method = self._method_for(expr)
        if expr in self.memo_map:
            return self.memo_map[expr]
        result = self.memo_map[expr] = self._run(method, expr)
        return result

    def _method_for(self, expr: object) -> Callable[[Any], Any]:
        for kind, name in _METHODS.items():
            if isinstance(expr, kind):
                method: Callable[[Any], Any] = getattr(self, name)
                return method
        raise IRVizError(f"only an expression can be visited, not {type(expr).__name__}")

    def _run(self, method: Callable[[Any], Any], expr: Expr | Op) -> Any:
        return self._deep_calls.call(method, expr)

    def _unhandled(self, expr: Any) -> Any:
        method = next(name for kind, name in _METHODS.items() if isinstance(expr, kind))
        raise NotImplementedError(f"{type(self).__name__} has no {method}")

    visit_call = visit_op = visit_var = visit_constant = visit_tuple = _unhandled
    visit_tuple_getitem = visit_function = visit_let = visit_if = visit_global_var = _unhandled


class ExprVisitor(ExprFunctor):
    """Visits every expression. An override calls `super()` to go on to the operands."""

    def _visit_children(self, expr: Expr) -> None:
        for child in expr.children:
            self.visit(child)

    visit_var = visit_constant = visit_global_var = visit_function = _visit_children
    visit_tuple = visit_tuple_getitem = visit_if = _visit_children

    def visit_op(self, op: Op) -> None:
        pass

    def visit_call(self, call: Call) -> None:
        for part in (call.op, *call.args):
            self.visit(part)

    def visit_let(self, let: Let) -> None:
        for part in (let.var, let.value, let.body):
            self.visit(part)


class ExprMutator(ExprFunctor):
    """Rebuilds an expression from what the methods return, and records what replaced what."""

    def _run(self, method: Callable[[Any], Any], expr: Expr | Op) -> Any:
        run = super()._run
        return Rewrite(expr).run(run, method, expr) if isinstance(expr, Expr) else run(method, expr)

    def _rebuild(self, expr: Expr) -> Expr:
        return expr.with_children([self._operand(child) for child in expr.children])

    def _operand(self, expr: Expr) -> Expr:
        result = self.visit(expr)
        if not isinstance(result, Expr):
            method = self._method_for(expr).__name__
            raise IRVizError(
                f"{type(self).__name__}.{method} must return an expression, "
                f"not {type(result).__name__}"
            )
        return result

    visit_var = visit_constant = visit_global_var = visit_function = _rebuild
    visit_tuple = visit_tuple_getitem = visit_if = _rebuild

    def visit_op(self, op: Op) -> Op | Expr:
        return op

    def visit_call(self, call: Call) -> Expr:
        callee = self.visit(call.op)
        args = [self._operand(arg) for arg in call.args]
        if isinstance(callee, Op) or isinstance(call.op, Op):
            if callee == call.op:
                return call.with_children(args)
            return Call(callee, args, call.attrs if isinstance(callee, Op) else None)
        return call.with_children([callee, *args])

    def visit_let(self, let: Let) -> Expr:
        variable = self._operand(let.var)
        return let.with_children([self._operand(let.value), variable, self._operand(let.body)])
