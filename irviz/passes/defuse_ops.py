"""DefuseOps: inline every call of a function that is written in place, fused or not."""

from collections import Counter
from collections.abc import Sequence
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
    order = post_order(with_own_parameters(function))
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

    # Unlike a substitution, this goes on into the targets, which are parts of the same graph.
    def children(node: Expr) -> Sequence[Expr]:
        return (targets[node],) if node in targets else node.children

    done: dict[Expr, Expr] = {}
    for old in post_order(order[-1], children=children):
        operands = [done[child] for child in children(old)]
        if old not in targets:
            done[old] = old.with_children(operands)
        elif isinstance(old, Call) and targets[old].made_for == old.lineage:
            # A fused group's result gets back the name and the lineage that its call held.
            is_own = operands[0].lineage == targets[old].lineage and operands[0] is not targets[old]
            done[old] = operands[0].with_origin(old.origin) if is_own else operands[0]
        else:
            done[old] = operands[0]
    return done[order[-1]]


def _is_inlinable(node: Expr) -> TypeGuard[Call]:
    if not (isinstance(node, Call) and isinstance(node.op, Function)):
        return False
    return len(node.args) == len(node.op.params)
