"""A growing tree that finds common ancestors in logarithmic time."""

from __future__ import annotations

from collections.abc import Sequence

from irviz.ir import Expr


class TreeNode:
    """A node with a `weight` on the edge to its parent.

    Besides its parent it points at one higher ancestor, at distances that form skew-binary
    numbers (Myers, 1983), so that long chains are climbed in few steps.
    """

    __slots__ = ("_jump", "_jump_weight", "depth", "parent", "weight")

    def __init__(self, parent: TreeNode | None = None, weight: int = 0) -> None:
        self.parent: TreeNode = parent or self
        self.depth: int = parent.depth + 1 if parent else 0
        self.weight = weight
        self._jump: TreeNode = self.parent
        self._jump_weight: int = weight
        if parent is not None:
            first = parent._jump
            if parent.depth - first.depth == first.depth - first._jump.depth:
                self._jump = first._jump
                self._jump_weight = max(weight, parent._jump_weight, first._jump_weight)

    def meet(self, other: TreeNode) -> tuple[TreeNode, int]:
        """The lowest common ancestor, and the greatest weight on the two ways up to it."""
        low, high = (self, other) if self.depth >= other.depth else (other, self)
        weight = 0
        while low.depth > high.depth:
            low, weight = low._up(weight, far=low._jump.depth >= high.depth)
        while low is not high:
            far = low._jump is not high._jump
            low, weight = low._up(weight, far)
            high, weight = high._up(weight, far)
        return low, weight

    def _up(self, weight: int, far: bool) -> tuple[TreeNode, int]:
        if far:
            return self._jump, max(weight, self._jump_weight)
        return self.parent, max(weight, self.weight)


def post_dominators(order: Sequence[Expr]) -> dict[Expr, TreeNode]:
    """The tree in which a node's parent is the first node that all its uses lead to."""
    tree: dict[Expr, TreeNode] = {}
    parents: dict[Expr, TreeNode] = {}
    for node in reversed(order):
        place = tree[node] = TreeNode(parents.pop(node, None))
        for child in node.children:
            parents[child], _ = place.meet(parents.get(child, place))
    return tree
