"""Putting values in the place of variables: those of Lets, and the parameters of a function."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from irviz.ir import Expr, Function, IRModule, Let, Var, post_order
from irviz.ir.rewriting import transform
from irviz.ir.scopes import bound_by, misbound, reused_variables


def without_lets(
    order: Sequence[Expr], values: Mapping[Expr, Expr], stays: Callable[[Expr, bool], bool]
) -> Expr:
    """The root of the post-order `order`, with `values` in the place of their variables.

    A Let is kept if `stays(variable, is_recursive)`.
    """
    done: dict[Expr, Expr] = {}
    kept: set[Expr] = set()
    for node in order:
        if type(node) is Let and node.var not in kept:
            done[node] = done[node.body]
        elif type(node) is Var and (value := values.get(node)) is not None:
            # A walk meets a variable before its value is complete only if the value uses it.
            new = done.get(value, node)
            if stays(node, new is node):
                kept.add(node)
                new = node
            done[node] = new
        else:
            done[node] = node.with_children([done[child] for child in node.children])
    return done[order[-1]]


class Copier:
    """Copies the bodies of functions. A copy costs nothing for what its function captures."""

    def __init__(self) -> None:
        self._known: set[Expr] = set()
        self._users: defaultdict[Expr, list[Expr]] = defaultdict(list)

    def body_on(self, function: Function, args: Sequence[Expr]) -> Expr:
        """The body of `function` with `args` for its parameters, and variables of its own."""
        done: dict[Expr, Expr] = dict(zip(function.params, args, strict=True))
        varying = self._varying(function)

        def varying_children(node: Expr) -> list[Expr]:
            return [child for child in node.children if child in varying]

        roots = [function.body] if function.body in varying else []
        for node in post_order(roots, skip=done, children=varying_children):
            done[node] = node.rebuilt([done.get(child, child) for child in node.children])
        return done.get(function.body, function.body)

    def _varying(self, function: Function) -> set[Expr]:
        """What depends on the parameters, and on the variables that such a node binds."""
        for node in post_order(function.body, skip=self._known):
            self._known.add(node)
            for child in node.children:
                self._users[child].append(node)
        varying: set[Expr] = set(function.params)
        pending = list(varying)
        while pending:
            for user in self._users[pending.pop()]:
                arrived = [node for node in (user, *bound_by(user)) if node not in varying]
                varying.update(arrived)
                pending += arrived
        return varying


def with_own_parameters(function: Function) -> Function:
    """`function` with no parameter that is bound elsewhere too.

    A node under a shared parameter has a value in each function, so it cannot be moved out of one.
    """
    # A Let of its own function's parameter is left as it is, to be refused.
    shared = reused_variables(order := post_order(function))
    if not (shared and (shared := shared - misbound(order).keys())):
        return function

    def separate(old: Expr, new: Expr) -> Expr:
        if old is function or not isinstance(new, Function):
            return new
        if shared.isdisjoint(new.params):
            return new
        params = [param.rebuilt(()) for param in new.params]
        return new.replace(params=params, body=Copier().body_on(new, params), unused=())

    return transform(function, separate)


def with_separate_parameters(module: IRModule) -> IRModule:
    """`module` with no parameter shared by functions within one global function.

    A file names each node once, so it cannot hold one that has a value in each of two functions.
    """
    separated = module.copy()
    for name, function in module.items():
        separated[name] = with_own_parameters(function)
    return separated
