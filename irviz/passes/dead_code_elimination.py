"""DeadCodeElimination: drop each Let whose variable the result does not need.

It also drops the nodes and weights that a model file holds though no output depends on them. An
unused field of a tuple stays.
"""

from collections import Counter

from irviz.ir import Expr, Function, Let, TupleGetItem, post_order
from irviz.ir.rewriting import transform
from irviz.passes.editing import for_each_function
from irviz.passes.inlining import let_values, without_lets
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
    if values := let_values(order):
        uses = _count_uses(function, values)
        unused = {variable for variable in values if not uses[variable]}
        once = {variable: value for variable, value in values.items() if uses[variable] == 1}
        result = without_lets(order, once if inline_once else {}, unused)
    has_leftovers = any(type(node) is Function and node.unused for node in order)
    return _without_leftovers(result) if has_leftovers else result


def _without_leftovers(root: Expr) -> Expr:
    live = _count_uses(root, let_values(post_order(root)))

    def drop_unused(old: Expr, new: Expr) -> Expr:
        if not isinstance(new, Function):
            return new
        # An output of a live node stays, so that it keeps its name.
        kept = [n for n in new.unused if isinstance(n, TupleGetItem) and n.tuple_value in live]
        return new if len(kept) == len(new.unused) else new.replace(unused=kept)

    return transform(root, drop_unused)


def _count_uses(root: Expr, values: dict[Expr, Expr]) -> Counter[Expr]:
    """How often the result needs each node. What a shared node uses counts as used twice."""
    uses: Counter[Expr] = Counter()
    pending = [root]
    while pending:
        node = pending.pop()
        uses[node] = count = uses.get(node, 0) + 1
        if node in values:
            if count == 1:
                pending.append(values[node])
        elif count <= 2:
            pending.extend([node.body] if isinstance(node, Let | Function) else node.children)
    return uses
