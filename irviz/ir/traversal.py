"""Walks over the DAG. Each uses an explicit stack and visits a shared node once."""

from collections.abc import Callable, Container, Iterable, Sequence
from operator import attrgetter

from irviz.ir.expr import Expr, Function, Let, Var

Children = Callable[[Expr], Sequence[Expr]]
_ALL_CHILDREN: Children = attrgetter("children")


def post_order(
    roots: Expr | Iterable[Expr], *, skip: Container[Expr] = (), children: Children = _ALL_CHILDREN
) -> list[Expr]:
    """Every expression under `roots`, operands first and left to right.

    Nodes in `skip` are neither listed nor entered. `children` says which edges to follow.
    """
    order: list[Expr] = []
    seen: set[Expr] = set()
    path: list[Expr] = []
    pending = [iter((roots,) if isinstance(roots, Expr) else roots)]
    while True:
        for node in pending[-1]:
            if node in seen or node in skip:
                continue
            seen.add(node)
            if operands := children(node):
                path.append(node)
                pending.append(iter(operands))
                break
            order.append(node)
        else:
            if not path:
                return order
            pending.pop()
            order.append(path.pop())


def users(order: Iterable[Expr]) -> dict[Expr, list[Expr]]:
    """For each node of a post-order, the nodes that use it, once for each use."""
    found: dict[Expr, list[Expr]] = {}
    for node in order:
        found[node] = []
        for child in node.children:
            found.setdefault(child, []).append(node)
    return found


def free_vars(expr: Expr) -> list[Var]:
    """The variables that `expr` uses but does not bind, in the order of first use."""
    order = post_order(expr)
    bound: set[Var] = set()
    for node in order:
        if isinstance(node, Function):
            bound.update(node.params)
        elif isinstance(node, Let):
            bound.add(node.var)
    return [node for node in order if isinstance(node, Var) and node not in bound]
