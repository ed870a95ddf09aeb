"""Where each branch and function body meets the rest of the graph.

Searching a body for what it uses from outside would walk a nested body once for each level above
it. So the nodes that only one If or function reaches are walked once, and summed up by their edge.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from irviz.ir import Expr, Function, If, post_order
from irviz.ir.scopes import reused_variables


def unconditional_children(node: Expr) -> Sequence[Expr]:
    """The children that are computed whenever `node` is."""
    if isinstance(node, If):
        return (node.cond,)
    return () if isinstance(node, Function) else node.children


class Frontiers:
    """The dominance frontier of each If and function under `roots`, short of `given`."""

    def __init__(self, roots: Sequence[Expr], given: Collection[Expr]) -> None:
        self._roots, self._given = roots, given

    def of(self, node: Expr) -> list[Expr]:
        """What the branches or the body of `node` use, and something else does too, in order."""
        return sorted(self._edges.get(node, ()), key=lambda expr: self._order.get(expr, -1))

    @cached_property
    def reused(self) -> set[Expr]:
        """The variables that are bound in more than one place."""
        return reused_variables(self._order, self._given)

    @cached_property
    def _order(self) -> dict[Expr, int]:
        return {node: index for index, node in enumerate(post_order(self._roots, skip=self._given))}

    @cached_property
    def _edges(self) -> dict[Expr, Counter[Expr]]:
        """For each If and function, how often it uses each node of its frontier."""
        uses = Counter([*self._roots, *self._given])
        uses.update(child for node in self._order for child in node.children)
        edges: dict[Expr, Counter[Expr]] = {}
        for node in self._order:
            if not isinstance(node, If | Function):
                continue
            reached = edges[node] = Counter[Expr]()
            pending = [(root, 1) for root in node.children[len(unconditional_children(node)) :]]
            while pending:
                expr, count = pending.pop()
                reached[expr] += count
                if reached[expr] == uses[expr]:
                    del reached[expr]
                    pending += ((child, 1) for child in unconditional_children(expr))
                    pending += edges[expr].items() if expr in edges else ()
        return edges
