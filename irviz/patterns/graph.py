"""The graph that is searched, with what a match may need to know of it, each found on demand."""

from functools import cached_property

from irviz.analysis.ancestry import TreeNode, post_dominators
from irviz.analysis.inference import Inference
from irviz.ir import UNKNOWN, Expr, IRModule, Op, Type, post_order
from irviz.ir.errors import IRVizError
from irviz.ir.traversal import users

Node = Expr | Op


class Graph:
    """Everything under `root`. `module` gives the types of global functions."""

    def __init__(self, root: Node, module: IRModule | None = None) -> None:
        if not isinstance(root, Node):
            advice = ': pass one function, as in mod["main"]' if isinstance(root, IRModule) else ""
            raise IRVizError(f"expected an expression, got {type(root).__name__}{advice}")
        self._roots = [root] if isinstance(root, Expr) else []
        self._module = module

    @cached_property
    def order(self) -> list[Expr]:
        """Every expression, operands first."""
        return post_order(self._roots)

    @cached_property
    def users(self) -> dict[Expr, list[Expr]]:
        """The users of each expression."""
        return users(self.order)

    def type(self, node: Node) -> Type:
        """The type of `node`, unknown if it is ill-typed."""
        if isinstance(node, Op):
            return UNKNOWN
        return node.inferred_type or self._inference.type(node)

    def leads_only_to(self, start: Expr, end: Expr) -> bool:
        """Whether every way from `start` to the graph's result goes through `end`."""
        meeting, _ = self._post_dominators[start].meet(self._post_dominators[end])
        return meeting is self._post_dominators[end]

    @cached_property
    def _post_dominators(self) -> dict[Expr, TreeNode]:
        return post_dominators(self.order)

    @cached_property
    def _inference(self) -> Inference:
        inference = Inference(self._module)
        inference.add(*self._roots)
        return inference
