"""SimplifyExpr: apply the algebraic rules of `simplify_rules` until none fires."""

from collections import Counter

from irviz.dialects.relay.passes.simplify_rules import RULES
from irviz.ir import Call, Expr, Function, IRModule, Op, post_order
from irviz.passes.editing import for_each_function
from irviz.passes.manager import Pass, built_in
from irviz.passes.sweep import TypedSweep


@built_in
def SimplifyExpr() -> Pass:
    """Merge reshapes, transposes, casts and constant factors, and drop what changes nothing."""
    return for_each_function("SimplifyExpr", 0, _simplify)


def _simplify(function: Function, module: IRModule) -> Expr:
    # A rewrite can leave a shared node with one user, which frees it for the next round.
    while (simpler := _Simplifier(module).rewrite(function)) is not function:
        function = simpler
    return function


class _Simplifier(TypedSweep):
    def rewrite(self, function: Function) -> Function:
        order = post_order(function)
        self._old_users = Counter(child for node in order for child in set(node.children))
        self._shared: set[Expr] = set()
        return super().rewrite(function)

    def is_private(self, node: Expr) -> bool:
        """Whether `node` has one user, so that a rule may absorb it without computing it twice."""
        return node not in self._shared

    def visit(self, old: Expr, new: Expr) -> Expr:
        result = self._simplified(new)
        if self._old_users[old] > 1:
            self._shared.add(result)
        return result

    def _simplified(self, node: Expr) -> Expr:
        while isinstance(node, Call) and isinstance(node.op, Op) and node.op.name in RULES:
            type_ = self.tensor_type(node)
            if type_ is None or node in self.inference.errors:
                break
            rewrites = (rule(node, type_, self) for rule in RULES[node.op.name])
            simpler = next((rewrite for rewrite in rewrites if rewrite is not None), None)
            if simpler is None:
                break
            node = simpler
        return node
