"""What the variables of a function stand for, and what its inner functions take from outside."""

from collections.abc import Iterable

from irviz.ir import Call, Expr, Function, Let, Op, Var, post_order
from irviz.ir.bodies import body_and_captures, body_references
from irviz.ir.traversal import bound_by, users


def definitions(order: list[Expr]) -> dict[Expr, Expr]:
    """For each variable of a post-order that always has one value, the expression for it.

    Those are the variables of `let`, the parameters of a function that is called in one place, and
    the parameters through which an ONNX body uses an outer tensor.
    """
    found: dict[Expr, Expr] = {node.var: node.value for node in order if isinstance(node, Let)}
    if not any(isinstance(node, Function) for node in order[:-1]):
        return found
    users_of = users(order)
    complete: set[Expr] = set()
    for node in order:
        complete.add(node)
        if not isinstance(node, Call):
            continue
        if isinstance(node.op, Op):
            found.update(_captured_by_bodies(node))
            continue
        callee = found.get(node.op, node.op)
        is_only_call = len(users_of[callee]) == 1 and (
            callee is node.op or len(users_of[node.op]) == 2  # Its `let` and this call.
        )
        if isinstance(callee, Function) and is_only_call and callee in complete:
            found.update(zip(callee.params, node.args, strict=False))
    return found


def captures(function: Function, own_name: Expr | None = None) -> list[Expr]:
    """The largest parts of `function` that are the same in every call. A closed one has none.

    `own_name` is the variable through which it may call itself.
    """
    order = post_order(function)
    inner: set[Expr | None] = {function, own_name}
    for node in order:
        inner.update(bound_by(node))
    if all(node in inner for node in order if isinstance(node, Var)):
        return []
    outer: dict[Expr, None] = {}
    for node in order:
        if node is function or any(child in inner for child in node.children):
            inner.add(node)
            outer.update((child, None) for child in node.children if child not in inner)
    return list(outer)


def _captured_by_bodies(call: Call) -> Iterable[tuple[Expr, Expr]]:
    for reference in body_references(call):
        if reference.captures:
            body, outer = body_and_captures(call, reference)
            yield from zip(body.params[-reference.captures :], outer, strict=True)
