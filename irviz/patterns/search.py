"""Asking where a pattern matches, and why it does not."""

from dataclasses import dataclass
from typing import Self

from irviz import text
from irviz.ir import Expr, Function, IRModule, Op
from irviz.ir.module import as_module
from irviz.patterns.graph import Graph
from irviz.patterns.groups import Group
from irviz.patterns.language import DFPattern, sub_patterns
from irviz.patterns.matcher import Matcher


class Match(int):
    """The ID of a match's root, which can go wherever an ID does.

    `ids` are the IDs of all that the match covers, `inputs` those of the values that come into it,
    and `node_map[part]` those that a part of the pattern matched.
    """

    ids: list[int]
    inputs: list[int]
    node_map: dict[DFPattern, list[int]]

    @classmethod
    def of(cls, root: Expr, group: Group, ids: dict[Expr, int]) -> Self:
        """The match for `group`, in terms of `ids`."""
        found = cls(ids[root])
        found.ids = sorted(ids[node] for node in group.nodes or [root])
        found.inputs = [ids[node] for node in group.inputs if node is not root]
        found.node_map = {
            part: [ids[node] for node in nodes if isinstance(node, Expr)]
            for part, nodes in group.node_map.items()
        }
        return found

    @property
    def id(self) -> int:
        """The root's ID, as a plain integer."""
        return int(self)


@dataclass(frozen=True, repr=False)
class Explanation:
    """How an attempt to match went. If it failed, `pattern` is the part and `id` the node."""

    matches: bool
    pattern: DFPattern
    id: int | None
    text: str

    def __repr__(self) -> str:
        return self.text


def match(pattern: DFPattern, expr: Expr | Op) -> bool:
    """Whether `expr` itself matches `pattern`."""
    return Matcher(pattern, Graph(expr)).match(expr) is not None


def find(mod: IRModule | Expr, pattern: DFPattern, *, function: str = "main") -> list[Match]:
    """The ID of every expression that matches `pattern`, in order. Matches may overlap."""
    module = as_module(mod)
    ids = text.number(module, function).ids
    graph = Graph(module[function], module)
    matcher, parts = Matcher(pattern, graph), sub_patterns(pattern)
    return sorted(
        Match.of(root, Group.of(root, node_map, parts), ids)
        for root in reversed(graph.order)
        if root in ids and (node_map := matcher.match(root)) is not None
    )


def explain(
    pattern: DFPattern,
    program: IRModule | Expr,
    key: int | str | None = None,
    *,
    function: str = "main",
) -> Explanation:
    """Which part of `pattern` fails on which node, at the ID or name `key` or else at the result.

    Of several ways to match, it reports the one that got furthest.
    """
    module = program if isinstance(program, IRModule) else None
    numbering = text.number(program, function)
    whole = numbering.root
    if key is not None:
        root = numbering.resolve(key)
    else:
        root = whole.body if module and isinstance(whole, Function) else whole
    matcher = Matcher(pattern, Graph(whole, module))
    if matcher.match(root) is not None or (failure := matcher.failure) is None:
        place = text.locate(root, program)
        return Explanation(True, pattern, numbering.ids.get(root), f"it matches {place}")
    node = failure.node if isinstance(failure.node, Expr) else root
    message = f"{failure.pattern} does not match {text.locate(node, program)}: {failure.reason}"
    return Explanation(False, failure.pattern, numbering.ids.get(node), message)
