"""Makes an ONNX model unrecognisable by name and by order, without changing what it computes."""

import heapq
import random
from collections import defaultdict

import onnx


def scrambled(model: onnx.ModelProto, seed: int = 0) -> onnx.ModelProto:
    """A copy of a model without subgraphs, with its names dealt out anew and its nodes shuffled."""
    rng = random.Random(seed)
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    inner = [tensor.name for tensor in graph.initializer]
    inner += [name for node in graph.node for name in node.output if name]
    # Names are reused for other tensors, which misleads more than new ones would.
    new_names = dict(zip(inner, rng.sample(inner, len(inner)), strict=True)) | {"": ""}
    for index, value in enumerate(graph.input):
        new_names.setdefault(value.name, f"input_{index}")
    for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
        value.name = new_names[value.name]
    for index, node in enumerate(graph.node):
        node.name = f"node_{rng.random()}_{index}"
        node.input[:] = [new_names[name] for name in node.input]
        node.output[:] = [new_names[name] for name in node.output]
    nodes = _random_order(list(graph.node), rng)
    graph.ClearField("node")
    graph.node.extend(nodes)
    return copy


def _random_order(nodes: list[onnx.NodeProto], rng: random.Random) -> list[onnx.NodeProto]:
    made = {name for node in nodes for name in node.output if name}
    lacking = [made.intersection(node.input) for node in nodes]
    users = defaultdict(list)
    for index, names in enumerate(lacking):
        for name in names:
            users[name].append(index)
    ready = sorted((rng.random(), index) for index, names in enumerate(lacking) if not names)
    order = []
    while ready:
        order.append(nodes[heapq.heappop(ready)[1]])
        for name in order[-1].output:
            for index in users[name]:
                lacking[index].remove(name)
                if not lacking[index]:
                    heapq.heappush(ready, (rng.random(), index))
    return order
