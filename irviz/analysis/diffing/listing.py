"""A diff as text: only the lines that differ, in program order, each with its own side's IDs."""

from collections import defaultdict
from collections.abc import Iterator

from irviz.analysis.inference import infer
from irviz.analysis.quoting import Quoter
from irviz.ir import Expr, IRModule, post_order

IdPairs = list[tuple[int, int]]


class Side:
    """One version of the function."""

    def __init__(self, module: IRModule, function: str) -> None:
        self.quoter = Quoter(module, function)
        self.exprs = self.quoter.numbering.exprs
        self.order = post_order(module[function])[:-1]
        self.type = infer(module).type


def listing(
    before: Side, after: Side, *, changed: IdPairs, retyped: IdPairs, same: IdPairs
) -> Iterator[str]:
    """`-` removed, `+` added, `<` and `>` a changed node before and after, `:` retyped."""
    old_of = {after.exprs[new]: before.exprs[old] for old, new in (*same, *retyped, *changed)}
    kept = {before.exprs[old]: after.exprs[new] for old, new in (*same, *retyped, *changed)}
    is_changed = {after.exprs[new] for _, new in changed}
    is_retyped = {after.exprs[new] for _, new in retyped}

    removed_after: dict[Expr | None, list[str]] = defaultdict(list)
    previous = None
    for node in before.order:
        if node in kept:
            previous = kept[node]
        else:
            removed_after[previous].append(f"- {before.quoter.quote(node)}")

    yield from removed_after[None]
    for node in after.order:
        if node not in old_of:
            yield f"+ {after.quoter.quote(node)}"
        elif node in is_changed or node in is_retyped:
            old_type, new_type = before.type(old_of[node]), after.type(node)
            types = "" if old_type == new_type else f"  {old_type} -> {new_type}"
            if node in is_changed:
                yield f"< {before.quoter.quote(old_of[node])}"
            yield f"{'>' if node in is_changed else ':'} {after.quoter.quote(node)}{types}"
        yield from removed_after.get(node, ())
