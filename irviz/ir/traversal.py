"""Walks over the DAG. Each uses an explicit stack and visits a shared node once."""

from collections.abc import Callable, Container, Iterable, Sequence
from operator import attrgetter
from typing import Any

from irviz.ir.expr import Call, Expr, Function
from irviz.ir.operator import Op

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
    # None marks that the node below it has had its operands. No object is made for a node.
    pending: list[Any] = [roots] if isinstance(roots, Expr) else list(roots)[::-1]
    while pending:
        node = pending.pop()
        if node is None:
            order.append(pending.pop())
        elif node not in seen and node not in skip:
            seen.add(node)
            if operands := children(node):
                pending += node, None
                pending += operands[::-1]
            else:
                order.append(node)
    return order


def users(order: Iterable[Expr]) -> dict[Expr, list[Expr]]:
    """For each node of a post-order, the nodes that use it, once for each use."""
    found: dict[Expr, list[Expr]] = {}
    for node in order:
        found[node] = []
        for child in node.children:
            found.setdefault(child, []).append(node)
    return found


def has_bodies(node: Expr) -> bool:
    """Whether `node` calls an op that has subgraphs, such as ONNX's If."""
    if type(node) is Call and isinstance(node.op, Op):
        for arg in node.args:
            if type(arg) is Function:
                return True
    return False


def outside_bodies(node: Expr) -> Sequence[Expr]:
    """The children of `node` but for the subgraphs of an op."""
    children = node.children
    for child in children:
        if type(child) is Function and has_bodies(node):
            return [child for child in children if type(child) is not Function]
    return children
