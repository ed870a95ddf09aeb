"""Gives each node a name of its own, since nodes are kept by name."""

from dataclasses import replace
from itertools import chain, count

from irviz.dialects.onnx.records import node_name, tensor_name
from irviz.ir import Call, Expr, Function, Span, post_order
from irviz.ir.rewriting import transform


def distinctly_named(function: Function) -> tuple[Function, frozenset[str]]:
    """A node with no name, or with an earlier one's, takes its result's. Gives those names too."""
    calls = [node for node in post_order(function) if isinstance(node, Call)]
    owners = {call.span.name: call for call in reversed(calls) if call.span and call.span.name}
    taken, numbers = set(owners), count(2)
    names: dict[Expr, str] = {}
    for call in calls:
        # A random node is seeded by its name, and is never lowered.
        if owners.get(name := node_name(call)) is not call and not call.is_random:
            choices = chain([name, tensor_name(call)], (f"{name}_{n}" for n in numbers))
            names[call] = next(choice for choice in choices if choice and choice not in taken)
            taken.add(names[call])

    def renamed(old: Expr, new: Expr) -> Expr:
        if old not in names:
            return new
        span = replace(new.span or Span(), name=names[old])
        return new.rebuilt(new.children, new.origin._replace(span=span))

    return transform(function, renamed), frozenset(names.values())
