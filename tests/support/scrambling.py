"""Makes an ONNX model unrecognisable by name and by order, without changing what it computes."""

import heapq
import random
from collections import defaultdict

import onnx


def scrambled(model: onnx.ModelProto, seed: int = 0) -> onnx.ModelProto:
    """A copy with all its names dealt out anew and its nodes shuffled."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    _scramble(copy.graph, seed, {v.name: f"input_{i}" for i, v in enumerate(copy.graph.input)})
    return copy


def scramble_inside(model: onnx.ModelProto, seed: int) -> dict[str, str]:
    """Scramble the model itself, but for the names that a caller uses. Gives the new names."""
    ends = (*model.graph.input, *model.graph.output)
    return _scramble(model.graph, seed, {value.name: value.name for value in ends})


def _scramble(main: onnx.GraphProto, seed: int, fixed: dict[str, str]) -> dict[str, str]:
    rng, graphs = random.Random(seed), _graphs(main)
    names = [value.name for graph in graphs for value in (*graph.initializer, *graph.input)]
    names += [name for graph in graphs for node in graph.node for name in node.output if name]
    inner = [name for name in dict.fromkeys(names) if name not in fixed]
    # Names are reused for other tensors, which misleads more than new ones would.
    new_names = dict(zip(inner, rng.sample(inner, len(inner)), strict=True)) | fixed | {"": ""}
    for graph in graphs:
        for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
            value.name = new_names.get(value.name, f"stale_{value.name}")
        for index, node in enumerate(graph.node):
            node.name = f"node_{rng.random()}_{index}"
            node.input[:] = [new_names[name] for name in node.input]
            node.output[:] = [new_names[name] for name in node.output]
        nodes = _random_order(list(graph.node), rng)
        graph.ClearField("node")
        graph.node.extend(nodes)
    return new_names


def _bodies(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [inner for each in node.attribute if each.HasField("g") for inner in _graphs(each.g)]


def _graphs(graph: onnx.GraphProto) -> list[onnx.GraphProto]:
    return [*(body for node in graph.node for body in _bodies(node)), graph]


def _names_read(node: onnx.NodeProto) -> list[str]:
    return [*node.input, *(name for body in _bodies(node) for n in body.node for name in n.input)]


def _random_order(nodes: list[onnx.NodeProto], rng: random.Random) -> list[onnx.NodeProto]:
    made = {name for node in nodes for name in node.output if name}
    lacking = [made.intersection(_names_read(node)) for node in nodes]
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
