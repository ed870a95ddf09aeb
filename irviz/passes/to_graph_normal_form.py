"""ToGraphNormalForm: put each Let's value in the place of its variable, shared by its users.

The Let of a recursive function stays, because a graph has no cycles.
"""

from irviz.ir import Expr, Function, Let, post_order
from irviz.passes.editing import for_each_function, redirect
from irviz.passes.manager import Pass, built_in


@built_in
def ToGraphNormalForm() -> Pass:
    """Turn Let bindings into the edges of a graph."""
    return for_each_function("ToGraphNormalForm", 1, _without_lets)


def _without_lets(function: Function, module: object) -> Expr:
    positions = {node: position for position, node in enumerate(post_order(function))}
    targets: dict[Expr, Expr] = {}
    for node in positions:
        # A walk meets a variable before its value is complete only if the value uses it.
        if isinstance(node, Let) and positions[node.var] > positions[node.value]:
            targets |= {node: node.body, node.var: node.value}
    return redirect(function, targets)[function]
