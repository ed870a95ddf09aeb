"""The rewrite engine. It owns traversal, sharing, source names and the record of origins."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from irviz.ir.expr import Expr, Function
from irviz.ir.provenance import Rewrite
from irviz.ir.traversal import post_order

# A function stays a function.
Root = TypeVar("Root", Function, Expr)


def transform(root: Root, visit: Callable[[Expr, Expr], Expr]) -> Root:
    """Rebuild `root` from the operands up, replacing each node by `visit(old, new)`.

    `new` is `old` over its rewritten operands, and `old` itself if none of them changed.
    """
    # Most rewrites leave most nodes alone, and a table of them all would outgrow the CPU's cache.
    changed: dict[Expr, Any] = {}
    for old in post_order(root):
        new = old.with_children([changed.get(c, c) for c in old.children]) if changed else old
        if (result := Rewrite(old).run(visit, old, new)) is not old:
            changed[old] = result
    new_root: Root = changed.get(root, root)
    return new_root


def substitute(root: Root, replacements: Mapping[Expr, Expr]) -> Root:
    """`root` with the given nodes replaced. A replaced parameter leaves its function's list."""
    done: dict[Expr, Any] = dict(replacements)
    for old in post_order(root, skip=replacements):
        if isinstance(old, Function) and any(param in replacements for param in old.params):
            done[old] = old.replace(
                params=[param for param in old.params if param not in replacements],
                body=done[old.body],
                unused=[done[expr] for expr in old.unused],
            )
        else:
            done[old] = old.with_children([done[child] for child in old.children])
    result: Root = done[root]
    return result
