"""The rewrite engine. It owns traversal, sharing, source names and the record of origins."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from irviz.ir.expr import Expr, Function, GlobalVar, Span, Var, next_serial
from irviz.ir.traversal import post_order


def transform(root: Expr, visit: Callable[[Expr, Expr], Expr]) -> Expr:
    """Rebuild `root` from the operands up, replacing each node by `visit(old, new)`.

    `new` is `old` over its rewritten operands, and `old` itself if none of them changed.
    """
    # Most rewrites leave most nodes alone, and a table of them all would outgrow the CPU's cache.
    changed: dict[Expr, Expr] = {}
    for old in post_order(root):
        new = old.with_children([changed.get(c, c) for c in old.children]) if changed else old
        mark = next_serial()
        result = visit(old, new)
        if result is not new:
            record_rewrite(old, result, mark)
        if result is not old:
            changed[old] = result
    return changed.get(root, root)


def substitute(root: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """`root` with the given nodes replaced. A replaced parameter leaves its function's list."""
    done = dict(replacements)
    for old in post_order(root, skip=replacements):
        if isinstance(old, Function) and any(param in replacements for param in old.params):
            done[old] = old.replace(
                params=[param for param in old.params if param not in replacements],
                body=done[old.body],
                unused=[done[expr] for expr in old.unused],
            )
        else:
            done[old] = old.with_children([done[child] for child in old.children])
    return done[root]


def record_rewrite(old: Expr, new: Expr, mark: int) -> None:
    """Note that `new` replaces `old`. `mark` is a `next_serial()` from before `new` was built.

    Only nodes built since the mark and not yet accounted for are touched, so an operand that
    takes its user's place stays itself. `new` inherits the lineage and the source of `old`; the
    other new nodes under it are `made_for` it and get its node name.
    """

    def is_fresh(node: Expr) -> bool:
        unclaimed = node.lineage == node.serial and node.made_for is None
        return node.serial > mark and unclaimed and not isinstance(node, GlobalVar)

    if not is_fresh(new):
        return
    pending = list(new.children)
    while pending:
        if not is_fresh(part := pending.pop()):
            continue
        pending += part.children
        part.made_for = old.lineage
        if part.span is None and old.span is not None and not isinstance(part, Var | Function):
            part.span = Span(old.span.name, old.span.line, old.span.column)
    new.lineage, new.made_for = old.lineage, old.made_for
    if new.span is None and old.span is not None:
        # The format's record describes one kind of node, and would mislead on another.
        new.span = old.span if type(new) is type(old) else replace(old.span, record=None)
