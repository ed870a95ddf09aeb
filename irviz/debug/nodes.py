"""A module's outputs, and what to call a node in a result."""

from collections.abc import Callable

from irviz import text
from irviz.ir import Call, Expr, Family, IRModule, Op, Source, Tuple, TupleGetItem, Var
from irviz.runtime.value import Value, is_tensor


def outputs_of(module: IRModule) -> list[Expr]:
    """The expressions that `main` returns."""
    body = module["main"].body
    return list(body.fields) if isinstance(body, Tuple) else [body]


def call_of(node: Expr) -> Expr:
    """The node that computes `node`: itself, unless it is one of several results."""
    return node.tuple_value if isinstance(node, TupleGetItem) else node


def family_of(node: Expr) -> Family | None:
    """That of the op that `node` calls, if it calls one."""
    return node.op.family if isinstance(node, Call) and isinstance(node.op, Op) else None


def remark_on(node: Expr, value_of: Callable[[Expr], Value]) -> str:
    """What the op of `node` has to say of its operands' values, such as that it clamps an index."""
    if not (isinstance(node, Call) and isinstance(node.op, Op) and node.op.remark):
        return ""
    operands = list(map(value_of, node.args))
    return node.op.remark(*operands, **node.attrs) if all(map(is_tensor, operands)) else ""


def tensor_name(node: Expr) -> str:
    """The name that the user's file gave the value of `node`, or ""."""
    return node.name_hint if isinstance(node, Var) else node.span.tensor if node.span else ""


def source_of(*nodes: Expr) -> Source | None:
    """The line of code that the first of `nodes` to have one came from."""
    return next((node.span.source for node in nodes if node.span and node.span.source), None)


def name_of(node: Expr, number: int) -> str:
    """What to call a node in a result: its tensor's name, its own, or its ID."""
    return tensor_name(node) or (node.span and node.span.name) or f"%{number}"


def function_holding(node: Expr, module: IRModule) -> str:
    """The name of the function in which `node` has an ID."""
    names = sorted(dict(module.items()), key=lambda name: name != "main")
    return next(name for name in names if node in text.number(module, name).ids)
