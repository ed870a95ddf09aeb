"""Functions that reuse a variable as a parameter. A node under one has a value for each binding."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set

from irviz.ir import Expr, Function, If, Let, post_order


def reused_variables(order: Iterable[Expr], given: Iterable[Expr]) -> set[Expr]:
    """The variables that have more than one binding, among `given` and the nodes of `order`."""
    bindings = Counter(given)
    for node in order:
        if isinstance(node, Function | Let):
            bindings.update(node.params if isinstance(node, Function) else [node.var])
    return {variable for variable, count in bindings.items() if count > 1}


def shadowed_in(node: If | Function, outer: Set[Expr]) -> set[Expr]:
    """What `node` cannot take from outside, as it or a function in it rebinds one of `outer`."""
    users: defaultdict[Expr, list[Expr]] = defaultdict(list)
    rebound: set[Expr] = set()
    for expr in post_order(node.children[1:] if isinstance(node, If) else node):
        for child in expr.children:
            users[child].append(expr)
        if isinstance(expr, Let):
            users[expr.value].append(expr.var)
        elif isinstance(expr, Function):
            rebound |= outer & set(expr.params)
    shadowed: set[Expr] = set(node.params) if isinstance(node, Function) else set()
    for variable in rebound:

        def dependents(expr: Expr, variable: Expr = variable) -> list[Expr]:
            return [user for user in users[expr] if variable not in getattr(user, "params", ())]

        shadowed.update(post_order(dependents(variable), children=dependents))
    return shadowed
