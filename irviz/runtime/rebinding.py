"""Functions that reuse a variable as a parameter. A node under one has a value for each binding."""

from collections import Counter
from collections.abc import Iterable, Set

from irviz.ir import Expr, Function, If, Let, post_order
from irviz.ir.traversal import bound_by, users


def reused_variables(order: Iterable[Expr], given: Iterable[Expr]) -> set[Expr]:
    """The variables that have more than one binding, among `given` and the nodes of `order`."""
    bindings = Counter(given)
    bindings.update(variable for node in order for variable in bound_by(node))
    return {variable for variable, count in bindings.items() if count > 1}


def shadowed_in(node: If | Function, outer: Set[Expr]) -> set[Expr]:
    """What `node` cannot take from outside, as it or a function in it rebinds one of `outer`."""
    order = post_order(node.children[1:] if isinstance(node, If) else node)
    users_of = users(order)
    rebound: set[Expr] = set()
    for expr in order:
        if isinstance(expr, Let):
            users_of[expr.value].append(expr.var)
        elif isinstance(expr, Function):
            rebound |= outer & set(expr.params)
    shadowed: set[Expr] = set(node.params) if isinstance(node, Function) else set()
    for variable in rebound:

        def dependents(expr: Expr, variable: Expr = variable) -> list[Expr]:
            return [user for user in users_of[expr] if variable not in getattr(user, "params", ())]

        shadowed.update(post_order(dependents(variable), children=dependents))
    return shadowed
