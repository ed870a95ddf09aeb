"""DeadCodeElimination: drop each Let whose variable the result does not need.

It also drops the nodes and weights that a model file holds though no output depends on them. An
unused input stays, and so does an unused field of a tuple.
"""

from typing import Literal

from irviz.ir import Expr, Function, Let, TupleGetItem, Var, post_order
from irviz.ir.rewriting import transform
from irviz.ir.scopes import checked_let_values, let_values
from irviz.passes.editing import for_each_function
from irviz.passes.inlining import with_own_parameters, without_lets
from irviz.passes.manager import Pass, built_in


@built_in
def DeadCodeElimination(inline_once: bool = False, ignore_impurity: bool = False) -> Pass:
    """Remove what is never used. `inline_once` also inlines a variable that is used once.

    `ignore_impurity` holds TVM's place for it: no op here has side effects.
    """
    return for_each_function(
        "DeadCodeElimination", 1, lambda function, _: _eliminate(function, inline_once)
    )


def _eliminate(function: Function, inline_once: bool) -> Expr:
    order = post_order(function)
    result: Expr = function
    if values := checked_let_values(order):
        if (separated := with_own_parameters(function)) is not function:
            return _eliminate(separated, inline_once)
        kept = _used(function, values, times=2 if inline_once else 1)
        result = without_lets(order, values, lambda variable, _: variable in kept)
    has_leftovers = any(type(node) is Function and node.unused for node in order)
    return _without_leftovers(result) if has_leftovers else result


def _without_leftovers(root: Expr) -> Expr:
    live = _used(root, let_values(post_order(root)), times=1)

    def drop_unused(old: Expr, new: Expr) -> Expr:
        if not isinstance(new, Function):
            return new
        # An output of a live node stays, so that it keeps its name.
        kept = [n for n in new.unused if isinstance(n, TupleGetItem) and n.tuple_value in live]
        return new if len(kept) == len(new.unused) else new.replace(unused=kept)

    return transform(root, drop_unused)


def _used(root: Expr, values: dict[Expr, Expr], times: Literal[1, 2]) -> set[Expr]:
    """What the result needs at least so often. What a shared node uses counts as used twice."""
    once: set[Expr] = set()
    twice: set[Expr] = set()
    pending = [root]
    while pending:
        node = pending.pop()
        is_first = node not in once
        if not is_first and (times == 1 or node in twice):
            continue
        (once if is_first else twice).add(node)
        if type(node) is Let or type(node) is Function:
            pending.append(node.body)
        elif type(node) is not Var:
            pending += node.children
        elif is_first and node in values:
            pending.append(values[node])
    return once if times == 1 else twice
