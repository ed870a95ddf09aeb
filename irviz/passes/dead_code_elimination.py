"""DeadCodeElimination: drop each Let whose variable the result does not need.

It also drops the nodes and weights that a model file holds though no output depends on them. An
unused field of a tuple stays.
"""

from collections import Counter

from irviz.ir import Expr, Function, Let, TupleGetItem, post_order
from irviz.ir.rewriting import transform
from irviz.passes.editing import for_each_function, redirect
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
    lets = [node for node in post_order(function) if isinstance(node, Let)]
    uses = _count_uses(function, {let.var: let.value for let in lets})

    def drop_unused(old: Expr, new: Expr) -> Expr:
        if not isinstance(new, Function):
            return new
        # An output of a live node stays, so that it keeps its name.
        kept = [n for n in new.unused if isinstance(n, TupleGetItem) and n.tuple_value in live]
        return new if len(kept) == len(new.unused) else new.replace(unused=kept)

    targets: dict[Expr, Expr] = {}
    for let in lets:
        if uses[let.var] <= (1 if inline_once else 0):
            targets |= {let: let.body, let.var: let.value}
    result = redirect(function, targets)[function]
    live = _count_uses(
        result, {let.var: let.value for let in post_order(result) if type(let) is Let}
    )
    return transform(result, drop_unused)


def _count_uses(root: Expr, let_values: dict[Expr, Expr]) -> Counter[Expr]:
    """How often the result needs each node. What a shared node uses counts as used twice."""
    uses: Counter[Expr] = Counter()
    pending = [root]
    while pending:
        node = pending.pop()
        uses[node] += 1
        if node in let_values:
            if uses[node] == 1:
                pending.append(let_values[node])
        elif uses[node] <= 2:
            pending.extend([node.body] if isinstance(node, Let | Function) else node.children)
    return uses
