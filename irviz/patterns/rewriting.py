"""Replaces each match by what a callback makes of it, until nothing changes."""

from collections.abc import Iterable
from typing import Any

from irviz.analysis.inference import Inference
from irviz.analysis.typing import with_types
from irviz.ir import Expr, IRModule, free_vars, structural_equal
from irviz.ir.errors import IRVizError
from irviz.ir.rewriting import substitute, transform
from irviz.patterns.graph import Graph
from irviz.patterns.groups import replaceable_groups
from irviz.patterns.language import DFPattern

_MOST_ROUNDS = 100


class DFPatternCallback:
    """A rewrite rule. A subclass sets `self.pattern` and defines `callback`.

    require_type: infer types first, so that `pre.checked_type` can be read.
    rewrite_once: stop after the first sweep that changes anything.
    """

    pattern: DFPattern
    require_type = False
    rewrite_once = False

    def __init__(self, require_type: bool = False, rewrite_once: bool = False) -> None:
        self.require_type, self.rewrite_once = require_type, rewrite_once

    def callback(self, pre: Any, post: Any, node_map: dict[DFPattern, list[Any]]) -> Expr:
        """The replacement for a match, or `post` to leave it.

        `pre` is the match's root as it was, and `post` the same over its rewritten operands.
        `node_map[part]` lists the rewritten nodes that a part of the pattern matched.
        """
        raise NotImplementedError(f"{type(self).__name__} must define callback")

    def rewrite(self, expr: Expr) -> Expr:
        """`expr` rewritten by this rule."""
        return rewrite(self, expr)


def rewrite(
    callbacks: DFPatternCallback | Iterable[DFPatternCallback],
    expr: Expr,
    mod: IRModule | None = None,
) -> Expr:
    """`expr` after applying the callbacks in turn, over and over, until they change nothing.

    `mod` holds the global functions that `expr` calls, for their types.
    """
    active = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for rule in active:
        if isinstance(rule, type):
            raise IRVizError(f"rewrite takes an instance, not the class: write {rule.__name__}()")
        if not isinstance(getattr(rule, "pattern", None), DFPattern):
            raise IRVizError(f"{type(rule).__name__} must be a DFPatternCallback with a `pattern`")
    result = expr
    for _ in range(_MOST_ROUNDS):
        start = result
        for rule in list(active):
            before, result = result, _sweep(rule, result, mod)
            if rule.rewrite_once and not _is_same(before, result):
                active.remove(rule)
        if _is_same(start, result):
            return result
    names = ", ".join(type(rule).__name__ for rule in active)
    raise IRVizError(
        f"the rewrite has not settled after {_MOST_ROUNDS} rounds: {names} may undo each other or "
        "match their own result. To apply a rule only once, give it rewrite_once=True"
    )


def _is_same(before: Expr, after: Expr) -> bool:
    return before is after or structural_equal(before, after)


def _sweep(rule: DFPatternCallback, expr: Expr, mod: IRModule | None) -> Expr:
    graph = Graph(expr, mod)
    if not rule.require_type or all(node.inferred_type for node in graph.order):
        return _replace_matches(rule, expr, graph)
    inference = Inference(mod)
    inference.add(expr)
    inference.check()
    typed = with_types(expr, inference)
    result = _replace_matches(rule, typed, Graph(typed, mod))
    if result is typed:
        return expr
    # Typing copies the free variables, but the caller's function holds the originals.
    return substitute(result, dict(zip(free_vars(typed), free_vars(expr), strict=True)))


def _replace_matches(rule: DFPatternCallback, expr: Expr, graph: Graph) -> Expr:
    groups = replaceable_groups(rule.pattern, graph)
    done: dict[Any, Any] = {}

    def visit(pre: Expr, post: Expr) -> Expr:
        done[pre] = post
        if pre in groups:
            matched = groups[pre][1].node_map.items()
            node_map = {part: [done.get(node, node) for node in nodes] for part, nodes in matched}
            post = done[pre] = rule.callback(pre, post, node_map)
            if not isinstance(post, Expr):
                raise IRVizError(
                    f"{type(rule).__name__}.callback must return an expression, "
                    f"not {type(post).__name__}: return `post` to leave a match as it is"
                )
        return post

    return transform(expr, visit) if groups else expr
