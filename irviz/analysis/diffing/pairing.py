"""Which node of one function is which node of another, as far as records and interfaces say."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from irviz.analysis.diffing.content import kind
from irviz.ir import Expr, Function, post_order
from irviz.ir.defaults import defaults_in

Pair = tuple[Expr, Expr]


class Partners:
    """A one-to-one pairing of old nodes with new ones. `pairs` lists them in the order made.

    The two functions may share nodes, so each direction has its own table.
    """

    def __init__(self, old: Function, new: Function) -> None:
        self.old_order, self.new_order = post_order(old), post_order(new)
        self.new_of: dict[Expr, Expr] = {}
        self.old_of: dict[Expr, Expr] = {}
        self.pairs: list[Pair] = []
        self.add(old, new)

    def add(self, old: Expr, new: Expr) -> None:
        """Pair the two, unless one of them already has a partner."""
        if old not in self.new_of and new not in self.old_of:
            self.new_of[old], self.old_of[new] = new, old
            self.pairs.append((old, new))

    def unpaired(self) -> tuple[list[Expr], list[Expr]]:
        """The old nodes and the new nodes that have no partner."""
        return (
            [node for node in self.old_order if node not in self.new_of],
            [node for node in self.new_order if node not in self.old_of],
        )


def groups(
    olds: Iterable[Expr],
    news: Iterable[Expr],
    old_key: Callable[[Expr], Hashable],
    new_key: Callable[[Expr], Hashable] | None = None,
) -> Iterator[tuple[list[Expr], list[Expr]]]:
    """The old and the new nodes under each key that both sides have. None is no key."""
    table: dict[Hashable, tuple[list[Expr], list[Expr]]] = defaultdict(lambda: ([], []))
    for side, (nodes, key) in enumerate([(olds, old_key), (news, new_key or old_key)]):
        for node in nodes:
            table[key(node)][side].append(node)
    table.pop(None, None)
    return (group for group in table.values() if all(group))


def pair_by_lineage(pairing: Partners) -> None:
    """Pair what the rewrites recorded. Of several nodes of one lineage, the most alike wins."""
    lineages = {node.lineage for node in pairing.old_order}
    if lineages.isdisjoint(node.lineage for node in pairing.new_order):
        return
    keys: list[Callable[[Expr], Hashable]] = [
        lambda node: node.serial,
        lambda node: (node.lineage, kind(node)),
        lambda node: node.lineage,
    ]
    for key in keys:
        for olds, news in groups(*pairing.unpaired(), key):
            for pair in zip(olds, news, strict=False):
                pairing.add(*pair)


def inputs_by_name(function: Function) -> dict[str, Expr]:
    """The parameters, and the inputs that have a default."""
    defaults: dict[str, Expr] = {node.input_name: node for node in defaults_in(function)}
    return defaults | {param.name_hint: param for param in reversed(function.params)}


def pair_parameters(pairing: Partners, old: Function, new: Function) -> None:
    """Pair inputs as a caller would: by name, or else by position if the types agree."""
    olds_by_name, news_by_name = inputs_by_name(old), inputs_by_name(new)
    for name, node in olds_by_name.items():
        if name in news_by_name:
            pairing.add(node, news_by_name[name])
    olds = [param for param in old.params if param not in pairing.new_of]
    news = [param for param in new.params if param not in pairing.old_of]
    if [param.type_annotation for param in olds] == [param.type_annotation for param in news]:
        for pair in zip(olds, news, strict=True):
            pairing.add(*pair)
