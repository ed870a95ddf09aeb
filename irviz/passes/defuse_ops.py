"""DefuseOps: inline every call of a function that is written in place, fused or not."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeGuard

from irviz.ir import Call, Expr, Function, post_order
from irviz.ir.rewriting import transform
from irviz.passes.editing import for_each_function
from irviz.passes.inlining import Copier, with_own_parameters
from irviz.passes.manager import Pass, built_in


@built_in
def DefuseOps() -> Pass:
    """Undo FuseOps."""
    return for_each_function("DefuseOps", 3, _defuse)


def _defuse(function: Function, module: object) -> Expr:
    order = post_order(function)
    if (separated := with_own_parameters(function, order)) is not function:
        return _defuse(separated, module)
    copier = Copier()

    def inline(old: Expr, new: Expr) -> Expr:
        if not _is_inlinable(new):
            return new
        assert isinstance(new.op, Function)
        return copier.body_on(new.op, new.args)

    return transform(_with_single_calls_inlined(order), inline)


def _with_single_calls_inlined(order: Sequence[Expr]) -> Expr:
    """A function that is used once needs no copy, so all of those go in one walk."""
    uses = Counter(child for node in order for child in node.children if type(child) is Function)
    targets: dict[Expr, Expr] = {}
    for call in filter(_is_inlinable, order):
        callee = call.op
        assert isinstance(callee, Function)
        if uses[callee] == 1:
            targets[call] = callee.body
            targets.update(zip(callee.params, call.args, strict=True))
    done = _redirect(order[-1], targets)
    for node, body in targets.items():
        if isinstance(node, Call) and body.made_for == node.lineage and node in done:
            _restore_identity(node, body, done[node])
    return done[order[-1]]


def _is_inlinable(node: Expr) -> TypeGuard[Call]:
    if not (isinstance(node, Call) and isinstance(node.op, Function)):
        return False
    return len(node.args) == len(node.op.params)


def _restore_identity(call: Call, body: Expr, inlined: Expr) -> None:
    """Give a fused group's result back the name and the lineage that its call held."""
    if inlined is not body and inlined.lineage == body.lineage:
        inlined.lineage, inlined.made_for, inlined.span = call.lineage, call.made_for, call.span


def _redirect(root: Expr, targets: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    """What each node under `root` becomes when the keys of `targets` give way to their values.

    Unlike a substitution, this goes on into the targets, which are parts of the same graph.
    """

    def children(node: Expr) -> Sequence[Expr]:
        return (targets[node],) if node in targets else node.children

    done: dict[Expr, Expr] = {}
    for old in post_order(root, children=children):
        operands = [done[child] for child in children(old)]
        done[old] = operands[0] if old in targets else old.with_children(operands)
    return done
