"""ToGraphNormalForm: put each Let's value in the place of its variable, shared by its users.

The Let of a recursive function stays, because a graph has no cycles.
"""

from irviz.ir import Expr, Function, post_order
from irviz.ir.scopes import checked_let_values
from irviz.passes.editing import for_each_function
from irviz.passes.inlining import with_own_parameters, without_lets
from irviz.passes.manager import Pass, built_in


@built_in
def ToGraphNormalForm() -> Pass:
    """Turn Let bindings into the edges of a graph."""
    return for_each_function("ToGraphNormalForm", 1, _without_lets)


def _without_lets(function: Function, module: object) -> Expr:
    order = post_order(with_own_parameters(function))
    return without_lets(order, checked_let_values(order), lambda _, is_recursive: is_recursive)
