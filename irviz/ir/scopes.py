"""The one place that knows scopes: what binds each variable, and what it stands for."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set

from irviz.ir.bodies import body_and_captures, body_references
from irviz.ir.errors import IRVizError
from irviz.ir.expr import Call, Expr, Function, If, Let, Var, as_expression
from irviz.ir.operator import Op
from irviz.ir.traversal import post_order, users


def bound_by(node: Expr) -> Sequence[Var]:
    """The variable of a Let, or the parameters of a function."""
    if isinstance(node, Let):
        return (node.var,)
    return node.params if isinstance(node, Function) else ()


def free_vars(expr: Expr) -> list[Var]:
    """The variables that `expr` uses but does not bind, in the order of first use."""
    return free_vars_in(post_order(as_expression(expr, "what is searched")))


def free_vars_in(order: Iterable[Expr]) -> list[Var]:
    """The free variables of the expression with this post-order."""
    variables: list[Var] = []
    bound: set[Var] = set()
    for node in order:
        if type(node) is Call:
            continue
        if isinstance(node, Var):
            variables.append(node)
        else:
            bound.update(bound_by(node))
    return [variable for variable in variables if variable not in bound]


def let_values(nodes: Iterable[Expr]) -> dict[Expr, Expr]:
    """The value of each variable that a Let among `nodes` binds."""
    return {node.var: node.value for node in nodes if type(node) is Let}


def misbound(order: Sequence[Expr]) -> dict[Var, str]:
    """The variables of a post-order of which a use could mean either of two things, and why."""
    values = let_values(order)
    faults: dict[Var, str] = {}
    for node in order if values else ():
        if type(node) is Let and values[node.var] is not node.value:
            faults[node.var] = f"two lets bind %{node.var.name_hint}: make a new variable for each"
        for var in node.params if type(node) is Function else ():
            if var in values and var in let_values(post_order(node)):
                faults[var] = f"a let binds the parameter %{var.name_hint}: make a new variable"
    return faults


def checked_let_values(order: Sequence[Expr]) -> dict[Expr, Expr]:
    """`let_values`, for those who put a value in its variable's place."""
    for reason in misbound(order).values():
        raise IRVizError(reason)
    return let_values(order)


def reused_variables(order: Iterable[Expr], given: Iterable[Expr] = ()) -> set[Expr]:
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


def definitions(order: list[Expr]) -> dict[Expr, Expr]:
    """For each variable of a post-order that always has one value, the expression for it.

    Those are the variables of `let`, the parameters of a function that is called in one place, and
    the parameters through which the body of an op uses an outer tensor.
    """
    found = let_values(order)
    if not any(isinstance(node, Function) for node in order[:-1]):
        return found
    users_of = users(order)
    complete: set[Expr] = set()
    for node in order:
        complete.add(node)
        if not isinstance(node, Call):
            continue
        if isinstance(node.op, Op):
            for reference in body_references(node):
                body, outer = body_and_captures(node, reference)
                found.update(zip(reversed(body.params), reversed(outer), strict=False))
            continue
        callee = found.get(node.op, node.op)
        is_only_call = len(users_of[callee]) == 1 and (
            callee is node.op or len(users_of[node.op]) == 2  # Its `let` and this call.
        )
        if isinstance(callee, Function) and is_only_call and callee in complete:
            found.update(zip(callee.params, node.args, strict=False))
    return found


def captures(function: Function, own_name: Expr | None = None) -> list[Expr]:
    """The largest parts of `function` that are the same in every call. A closed one has none.

    `own_name` is the variable through which it may call itself.
    """
    order = post_order(function)
    inner: set[Expr | None] = {function, own_name}
    for node in order:
        inner.update(bound_by(node))
    if all(node in inner for node in order if isinstance(node, Var)):
        return []
    outer: dict[Expr, None] = {}
    for node in order:
        if node is function or any(child in inner for child in node.children):
            inner.add(node)
            outer.update((child, None) for child in node.children if child not in inner)
    return list(outer)
