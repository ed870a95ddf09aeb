"""The graph that is searched, with what a match may need to know of it, each found on demand."""

from functools import cached_property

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
        seen = {start, end}
        pending = [start]
        while pending:
            node = pending.pop()
            if self._position[node] > self._position[end]:
                return False
            pending.extend(user for user in self.users[node] if user not in seen)
            seen.update(self.users[node])
        return True

    @cached_property
    def _position(self) -> dict[Expr, int]:
        return {node: position for position, node in enumerate(self.order)}

    @cached_property
    def _inference(self) -> Inference:
        inference = Inference(self._module)
        inference.add(*self._roots)
        return inference
