"""Transformers of any length, with tiny weights and the shape arithmetic that exporters leave."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEADS = 8, 2
SHAPES = {"tokens": (1, 128, WIDTH), "mask": (1, 128)}


class _Graph:
    """The nodes and weights so far. A new one is named after `scope`."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.scope = "/mask"
        self._random = np.random.default_rng(0)

    def __call__(self, op: str, *inputs: str, **attributes: object) -> str:
        name = f"{self.scope}/{op}_{len(self.nodes)}"
        node = helper.make_node(op, inputs, [f"{name}:0"], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return f"{name}:0"

    def constant(self, value: float | list[int]) -> str:
        array = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        return self("Constant", value=numpy_helper.from_array(array))

    def weight(self, *shape: int) -> str:
        array = self._random.standard_normal(shape, np.float32) / WIDTH
        self.weights.append(numpy_helper.from_array(array, f"{self.scope}/w{len(self.weights)}"))
        return self.weights[-1].name

    def linear(self, x: str, before: int = WIDTH, after: int = WIDTH) -> str:
        return self("Add", self("MatMul", x, self.weight(before, after)), self.weight(after))

    def normalised(self, x: str) -> str:
        centred = self("Sub", x, self("ReduceMean", x, axes=[-1]))
        variance = self("ReduceMean", self("Mul", centred, centred), axes=[-1])
        deviation = self("Sqrt", self("Add", variance, self.constant(1e-5)))
        return self("Mul", self("Div", centred, deviation), self.weight(WIDTH))

    def with_last_axes(self, x: str, *sizes: int) -> str:
        """`x` reshaped, with its batch and length read from it at run time."""
        shape = self("Shape", x)
        leading = [self("Gather", shape, self.constant([axis])) for axis in (0, 1)]
        return self("Reshape", x, self("Concat", *leading, self.constant(list(sizes)), axis=0))


def _attention(g: _Graph, x: str, mask: str) -> str:
    query, key, value = (
        g("Transpose", g.with_last_axes(g.linear(x), HEADS, WIDTH // HEADS), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = g("Mul", g("MatMul", query, key), g.constant((WIDTH / HEADS) ** -0.5))
    mixed = g("MatMul", g("Softmax", g("Add", scores, mask), axis=-1), value)
    return g.linear(g.with_last_axes(g("Transpose", mixed, perm=[0, 2, 1, 3]), WIDTH))


def _feed_forward(g: _Graph, x: str) -> str:
    wide = g.linear(x, after=2 * WIDTH)
    return g.linear(g("Mul", wide, g("Sigmoid", wide)), before=2 * WIDTH)


def synthetic_model(nodes: int, folder: Path) -> Path:
    """Write a transformer of the fewest layers that make this many nodes, Constants included."""
    g, x, layer = _Graph(), "tokens", 0
    mask = g("Unsqueeze", g("Log", "mask"), g.constant([1, 2]))
    while len(g.nodes) < nodes:
        g.scope = f"/layers.{layer}/attention"
        x = g("Add", x, _attention(g, g.normalised(x), mask))
        g.scope = f"/layers.{layer}/feed_forward"
        x = g("Add", x, _feed_forward(g, g.normalised(x)))
        layer += 1
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "length", *rest])
        for name, rest in (("tokens", [WIDTH]), ("mask", []), (x, [WIDTH]))
    )
    graph = helper.make_graph(g.nodes, "synthetic", inputs, [output], g.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path := folder / f"synthetic_{nodes}.onnx")
    return path
