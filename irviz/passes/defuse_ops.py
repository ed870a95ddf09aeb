"""DefuseOps: inline every call of a function that is written in place, fused or not."""

from collections import Counter
from typing import TypeGuard

from irviz.ir import Call, Expr, Function, Var, post_order
from irviz.ir.rewriting import transform
from irviz.ir.traversal import users
from irviz.passes.editing import bound_by, for_each_function, redirect
from irviz.passes.manager import Pass, built_in


@built_in
def DefuseOps() -> Pass:
    """Undo FuseOps."""
    return for_each_function("DefuseOps", 3, _defuse)


def _defuse(function: Function, module: object) -> Expr:
    order = post_order(function)
    uses = Counter(child for node in order for child in node.children)
    bindings = Counter(variable for node in order for variable in bound_by(node))
    # A function that is used once needs no copy, so all of those go in one walk.
    targets: dict[Expr, Expr] = {}
    for call in filter(_is_inlinable, order):
        callee = call.op
        assert isinstance(callee, Function)
        if uses[callee] == 1 and all(bindings[param] == 1 for param in callee.params):
            targets[call] = callee.body
            targets.update(zip(callee.params, call.args, strict=True))
    done = redirect(function, targets)
    for node, body in targets.items():
        if isinstance(node, Call) and body.made_for == node.lineage and node in done:
            _restore_identity(node, body, done[node])
    return transform(done[function], lambda _, new: _inlined(new) if _is_inlinable(new) else new)


def _is_inlinable(node: Expr) -> TypeGuard[Call]:
    if not (isinstance(node, Call) and isinstance(node.op, Function)):
        return False
    return len(node.args) == len(node.op.params)


def _restore_identity(call: Call, body: Expr, inlined: Expr) -> None:
    """Give a fused group's result back the name and the lineage that its call held."""
    if inlined is not body and inlined.lineage == body.lineage:
        inlined.lineage, inlined.made_for, inlined.span = call.lineage, call.made_for, call.span


def _inlined(call: Call) -> Expr:
    """A copy of the callee's body on the call's arguments, with variables of its own."""
    callee = call.op
    assert isinstance(callee, Function)
    done: dict[Expr, Expr] = dict(zip(callee.params, call.args, strict=True))
    order = post_order(callee.body, skip=done)
    users_of = users(order)
    copied, pending = set(done), list(done)
    while pending:
        for user in users_of.get(pending.pop(), ()):
            arrived = [node for node in (user, *bound_by(user)) if node not in copied]
            done.update((node, node.rebuilt(())) for node in arrived if isinstance(node, Var))
            copied.update(arrived)
            pending += arrived
    for node in order:
        if node not in done:
            done[node] = node.with_children([done[child] for child in node.children])
    return done[callee.body]
