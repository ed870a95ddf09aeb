"""Puts the nodes of a graph in an order in which each follows those that it needs."""

from collections.abc import Container, Sequence

from irviz.dialects.onnx.names import checked_name, describe_node
from irviz.dialects.onnx.records import NodeRecord
from irviz.ir.errors import LoadError

_LONGEST_CYCLE_SHOWN = 8


def dependency_order(nodes: Sequence[NodeRecord], given: Container[str]) -> list[int]:
    """The positions of `nodes`, producers first. `given` names the inputs and initializers."""
    producers = _producers(nodes, given)
    order: list[int] = []
    placed = [False] * len(nodes)
    for root in range(len(nodes)):
        if placed[root]:
            continue
        path = {root: iter(nodes[root].operands)}
        stack = [root]
        while stack:
            for name in path[stack[-1]]:
                producer = producers.get(name)
                if producer is None or placed[producer]:
                    continue
                if producer in path:
                    raise _cycle_error([nodes[at] for at in stack[stack.index(producer) :]])
                path[producer] = iter(nodes[producer].operands)
                stack.append(producer)
                break
            else:
                order.append(stack.pop())
                placed[order[-1]] = True
                del path[order[-1]]
    return order


def _producers(nodes: Sequence[NodeRecord], given: Container[str]) -> dict[str, int]:
    producers: dict[str, int] = {}
    for position, node in enumerate(nodes):
        for name in filter(None, node.outputs):
            if name in producers or name in given:
                first = "an input or initializer"
                if name in producers:
                    first = describe_node(nodes[producers[name]].proto)
                raise LoadError(
                    f"two tensors are named {name!r}: "
                    f"one is from {first}, and one from {describe_node(node.proto)}"
                )
            producers[checked_name(name)] = position
    return producers


def _cycle_error(cycle: Sequence[NodeRecord]) -> LoadError:
    steps = [describe_node(node.proto) for node in cycle[:_LONGEST_CYCLE_SHOWN]]
    if len(cycle) > len(steps):
        steps.append(f"{len(cycle) - len(steps)} more nodes")
    return LoadError(f"the graph has a cycle: {' needs '.join([*steps, 'the first again'])}")
