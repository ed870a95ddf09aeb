"""Undoes what an ONNX graph cannot say: `let`, tuples as values, and calls of Relay functions."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from irviz.dialects.onnx.as_read import calls_function_as_read, graph_operands
from irviz.dialects.onnx.local_functions import MAX_EXPANDED_NODES
from irviz.dialects.onnx.records import record_of
from irviz.ir import (
    Call,
    Expr,
    Function,
    GlobalVar,
    IRModule,
    Let,
    Op,
    Tuple,
    TupleGetItem,
    TupleType,
    Type,
    Var,
    post_order,
)
from irviz.ir.errors import SaveError
from irviz.ir.module import with_callees
from irviz.ir.scopes import let_values
from irviz.passes.inlining import with_separate_parameters

_MAX_INLINING_DEPTH = 100
_MAX_TUPLE_PARTS = 1_000_000


@dataclass(frozen=True)
class _OpenFunction:
    function: Function
    scope: ChainMap[Expr, Any]


def flattened(module: IRModule, *, keep_local_functions: bool = True) -> Function:
    """`main` with functions inlined, and with a parameter for each tensor of a tuple.

    A model's own functions that have not changed can stay.
    """
    module = with_separate_parameters(module)
    main = module["main"]
    if len(module.items()) > 1:
        _check_growth(_least_growth(module))
    arguments: dict[Expr, Expr] = {p: _spread(p, p.type_annotation) for p in main.params}
    params = [part for argument in arguments.values() for part in leaves(argument)]
    inliner = _Inliner(module, keep_local_functions)
    return inliner.rebuilt(main, ChainMap(arguments)).replace(params=params)


def leaves(value: Expr) -> list[Expr]:
    """The values in nested tuples, in order."""
    found, pending = [], [value]
    for _ in range(_MAX_TUPLE_PARTS):
        if isinstance(part := pending.pop(), Tuple):
            pending += reversed(part.fields)
        else:
            found.append(part)
        if not pending:
            return found
    raise SaveError(f"its nested tuples have over {_MAX_TUPLE_PARTS:,} parts, which is the limit")


def projected(node: Expr) -> Expr:
    """The field itself, if `node` takes it from a tuple that is written out."""
    if isinstance(node, TupleGetItem) and isinstance(node.tuple_value, Tuple):
        fields = node.tuple_value.fields
        return fields[node.index] if 0 <= node.index < len(fields) else node
    return node


def _least_growth(module: IRModule) -> int:
    """The nodes that inlining Relay's global functions adds, counted without making them."""
    names = {function: name for name, function in module.items()}
    sizes: dict[str, int] = {}
    growth = 0
    for function in with_callees(module, module["main"]):
        if isinstance(function, Function) and function in names:
            calls = [node for node in post_order(function) if isinstance(node, Call)]
            # A file's own functions may stay, and their copies are limited when it is read.
            callees = [call.op for call in calls if record_of(call) is None]
            growth = sum(sizes.get(op.name_hint, 0) for op in callees if isinstance(op, GlobalVar))
            sizes[names[function]] = len(calls) + growth
    return growth


def _check_growth(nodes: int) -> None:
    if nodes > MAX_EXPANDED_NODES:
        raise SaveError(f"its function calls inline to over {MAX_EXPANDED_NODES:,} nodes")


def _spread(param: Var, type_: Type | None) -> Expr:
    if not isinstance(type_, TupleType):
        return param
    names = [f"{param.name_hint}_{index}" for index in range(len(type_.fields))]
    return Tuple(map(_spread, map(Var, names, type_.fields), type_.fields))


class _Inliner:
    def __init__(self, module: IRModule, keep_local_functions: bool) -> None:
        self._module = module
        self._keeps_local_functions = keep_local_functions
        self._active: list[Function] = []
        self._inlined_nodes = 0
        self._let_values = let_values(post_order(module.functions.values()))

    def rebuilt(self, function: Function, scope: ChainMap[Expr, Any]) -> Function:
        *unused, body = map(_as_value, self._evaluate([*function.unused, function.body], scope))
        return function.replace(body=body, unused=unused)

    def _needs(self, node: Expr) -> Sequence[Expr]:
        if node in self._let_values:
            return (self._let_values[node],)
        if isinstance(node, Call) and not isinstance(node.op, Op):
            return node.children
        return () if isinstance(node, Function) else graph_operands(node)

    def _evaluate(self, roots: list[Expr], scope: ChainMap[Expr, Any]) -> list[Any]:
        order = post_order(roots, skip=scope, children=self._needs)
        self._inlined_nodes += len(order) if self._active else 0
        for node in order:
            scope[node] = self._value(node, scope)
        return [scope[root] for root in roots]

    def _value(self, node: Expr, scope: ChainMap[Expr, Any]) -> Expr | _OpenFunction:
        match node:
            case Var() | Let():
                meaning = node.body if isinstance(node, Let) else self._let_values.get(node)
                return scope.get(meaning, node)  # type: ignore[arg-type, no-any-return]
            case Function():
                return _OpenFunction(node, scope)
            case GlobalVar():
                return _OpenFunction(self._module[node], ChainMap())
            case Call(op=Op()):
                return node.with_children([self._operand(arg, scope) for arg in node.args])
            case Call(op=Expr() as callee):
                args = [scope[arg] for arg in node.args]
                if self._keeps_local_functions and calls_function_as_read(node, self._module):
                    return node.with_children([callee, *args])
                return self._inlined(scope[callee], args)
        return projected(node.with_children([_as_value(scope[child]) for child in node.children]))

    def _operand(self, arg: Expr, scope: ChainMap[Expr, Any]) -> Expr:
        return self.rebuilt(arg, ChainMap()) if isinstance(arg, Function) else _as_value(scope[arg])

    def _inlined(self, callee: Expr | _OpenFunction, args: list[Any]) -> Expr | _OpenFunction:
        if not isinstance(callee, _OpenFunction):
            raise SaveError("ONNX cannot call a function that is chosen only at run time")
        function = callee.function
        if function in self._active:
            raise SaveError("ONNX has no counterpart of a recursive function")
        if len(self._active) > _MAX_INLINING_DEPTH:
            raise SaveError(f"its function calls nest over {_MAX_INLINING_DEPTH} deep")
        _check_growth(self._inlined_nodes)
        if len(args) != len(function.params):
            raise SaveError(f"a function of {len(function.params)} inputs is given {len(args)}")
        self._active.append(function)
        scope = callee.scope.new_child(dict(zip(function.params, args, strict=True)))
        result: Expr | _OpenFunction = self._evaluate([function.body], scope)[0]
        self._active.pop()
        return result


def _as_value(value: Expr | _OpenFunction) -> Expr:
    if isinstance(value, _OpenFunction):
        raise SaveError("ONNX has no counterpart of a function used as a value")
    return value
