"""Chooses the matches that can be replaced: they do not overlap, and only their result is used.

The search runs from the graph's result back, so the later of two overlapping matches wins.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from irviz.ir import Call, Constant, Expr, Function, Let, Tuple, post_order
from irviz.patterns import language as patterns
from irviz.patterns.graph import Graph, Node
from irviz.patterns.language import DFPattern, sub_patterns
from irviz.patterns.matcher import Matcher, NodeMap

PARTITION_MARK = "PartitionedFromPattern"


@dataclass(frozen=True)
class Group:
    """One match: the nodes that it covers, with its root last, and the values that come into it."""

    node_map: NodeMap
    inputs: list[Expr]
    nodes: list[Expr]

    @classmethod
    def of(cls, root: Expr, node_map: NodeMap, parts: list[DFPattern]) -> "Group":
        """The group for a match at `root`. `parts` are the pattern's `sub_patterns`."""
        covered = _covered_whole(node_map)
        inputs = dict.fromkeys(
            node
            for part in parts
            for node in _open_ends(part, node_map.get(part, ()))
            if isinstance(node, Expr) and not isinstance(node, Function) and node not in covered
        )
        return cls(node_map, list(inputs), post_order(root, skip=inputs))


def replaceable_groups(pattern: DFPattern, graph: Graph) -> dict[Expr, tuple[int, Group]]:
    """Each group by its root, with its number among all the matches met."""
    matcher, parts = Matcher(pattern, graph), sub_patterns(pattern)
    groups: dict[Expr, tuple[int, Group]] = {}
    taken: set[Expr] = set()
    matches = 0
    for root in reversed(graph.order):
        if root in taken:
            continue
        if isinstance(root, Function) and PARTITION_MARK in root.attrs:
            taken.update(post_order(root, skip=taken))
        elif (node_map := matcher.match(root)) is not None:
            group = Group.of(root, node_map, parts)
            owned = [node for node in group.nodes if not isinstance(node, Constant | Function)]
            if taken.isdisjoint(owned) and _is_sealed(root, owned, set(group.nodes), graph):
                groups[root] = matches, group
                taken.update(group.nodes)
            matches += 1
    return groups


def _is_sealed(root: Expr, owned: list[Expr], nodes: set[Expr], graph: Graph) -> bool:
    return all(
        user in nodes or graph.leads_only_to(user, root)
        for node in owned
        if node is not root
        for user in graph.users[node]
    )


def _open_ends(part: DFPattern, matched: Iterable[Node]) -> Iterable[Node]:
    """What `part` matched without looking into it. A constant that it asked for stays inside."""
    match part:
        case patterns.CallPattern(args=None):
            return [arg for node in matched if isinstance(node, Call) for arg in node.args]
        case patterns.TuplePattern(fields=None):
            return [field for node in matched if isinstance(node, Tuple) for field in node.fields]
        case patterns.ConstantPattern() | patterns.ExprPattern(expr=Constant()):
            return ()
    return () if part.parts else matched


def _covered_whole(node_map: NodeMap) -> set[Node]:
    """The nodes that are inside the match even where a wildcard matched them too."""
    covered: set[Node] = set()
    for part, nodes in node_map.items():
        if isinstance(part, patterns.DominatorPattern):
            covered.update(node_map.get(part.parent, ()), node_map.get(part.path, ()))
        elif isinstance(part, patterns.FunctionPattern):
            covered.update(post_order(node for node in nodes if isinstance(node, Expr)))
        elif isinstance(part, patterns.LetPattern):
            covered.update(node.var for node in nodes if isinstance(node, Let))
    return covered
