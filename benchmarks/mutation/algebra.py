"""Identities of algebra. Each spells a node in another way, or gives None if it does not apply."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, helper, numpy_helper

from benchmarks.mutation import protos
from benchmarks.mutation.protos import Array


class _Speller:
    """Collects the nodes of one graph. Calling it adds a node, and gives its output."""

    def __init__(self, model: ModelProto, code: int) -> None:
        self.nodes: list[NodeProto] = []
        self._model, self._code, self._count = model, code, 0
        self._constants = protos.constants_in(model)
        self.makers = {node.output[0]: node for node in protos.nodes_in(model)}
        self.opset = next(each.version for each in model.opset_import if not each.domain)

    def __call__(self, op: str, *operands: str, **attributes: object) -> str:
        node = helper.make_node(op, operands, [self._new_name()])
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return str(node.output[0])

    def floats(self, value: ArrayLike) -> str:
        return self._stored(protos.rounded(np.asarray(value), self._code))

    def integers(self, value: ArrayLike) -> str:
        return self._stored(np.asarray(value, np.int64))

    def reduced(self, op: str, x: str, axis: int) -> str:
        if self.opset >= (13 if op == "ReduceSum" else 18):
            return self(op, x, self.integers([axis]))
        return self(op, x, axes=[axis])

    def known(self, name: str) -> Array | None:
        """The value of a float constant."""
        tensor = self._constants.get(name)
        is_float = tensor is not None and tensor.data_type == self._code
        return numpy_helper.to_array(tensor).astype(np.float64) if tensor and is_float else None

    def _stored(self, array: Array) -> str:
        name = self._new_name()
        self._model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _new_name(self) -> str:
        self._count += 1
        return f"spelt_{self._count}"


def respelt(model: ModelProto, identity: str, dtype: str) -> ModelProto:
    """A copy with the identity applied wherever it can be."""
    model = protos.copy_of(model)
    ops, spell = IDENTITIES[identity]
    g = _Speller(model, protos.FLOATS[dtype])
    for graph in protos.graphs_in(model.graph):
        g.nodes = []
        for node in graph.node:
            if node.op_type in ops.split() and spell(node, g):
                g.nodes[-1].output[0] = node.output[0]
            else:
                g.nodes.append(node)
        protos.set_nodes(graph, g.nodes)
    protos.drop_unused_weights(model)
    return model


def _commuted(node: NodeProto, g: _Speller) -> str | None:
    return g(node.op_type, *reversed(node.input))


def _regrouped(node: NodeProto, g: _Speller) -> str | None:
    inner = g.makers.get(node.input[0])
    if inner is None or inner.op_type != node.op_type:
        return None
    return g(node.op_type, inner.input[0], g(node.op_type, inner.input[1], node.input[1]))


def _plus_negative(node: NodeProto, g: _Speller) -> str | None:
    return g("Add", node.input[0], g("Neg", node.input[1]))


def _times_reciprocal(node: NodeProto, g: _Speller) -> str | None:
    divisor = g.known(node.input[1])
    inverse = g("Reciprocal", node.input[1]) if divisor is None else g.floats(1 / divisor)
    return g("Mul", node.input[0], inverse)


def _square_as_product(node: NodeProto, g: _Speller) -> str | None:
    return g("Mul", node.input[0], node.input[0]) if g.known(node.input[1]) == 2 else None


def _relu_as_max(node: NodeProto, g: _Speller) -> str | None:
    return g("Max", node.input[0], g.floats(0))


def _sigmoid_by_tanh(node: NodeProto, g: _Speller) -> str | None:
    half = g.floats(0.5)
    return g("Add", g("Mul", g("Tanh", g("Mul", node.input[0], half)), half), half)


def _softmax_in_steps(node: NodeProto, g: _Speller) -> str | None:
    x, axis = node.input[0], protos.attributes_of(node)["axis"]
    powers = g("Exp", g("Sub", x, g.reduced("ReduceMax", x, axis)))
    return g("Div", powers, g.reduced("ReduceSum", powers, axis))


def _layer_norm_in_steps(node: NodeProto, g: _Speller) -> str | None:
    x, gain, shift = node.input
    centred = g("Sub", x, g.reduced("ReduceMean", x, -1))
    variance = g.reduced("ReduceMean", g("Mul", centred, centred), -1)
    deviation = g("Sqrt", g("Add", variance, g.floats(protos.attributes_of(node)["epsilon"])))
    return g("Add", g("Mul", g("Div", centred, deviation), gain), shift)


def _gemm_in_steps(node: NodeProto, g: _Speller) -> str | None:
    (x, weight, bias), attributes = node.input, protos.attributes_of(node)
    weight = g("Transpose", weight) if attributes.get("transB") else weight
    x = g("Mul", x, g.floats(attributes["alpha"])) if "alpha" in attributes else x
    return g("Add", g("MatMul", x, weight), bias)


def _product_in_halves(node: NodeProto, g: _Speller) -> str | None:
    if (weight := g.known(node.input[1])) is None:
        return None
    products, middle = [], len(weight) // 2
    for start, end in ((0, middle), (middle, len(weight))):
        part = g("Slice", node.input[0], *(g.integers([each]) for each in (start, end, -1)))
        products.append(g("MatMul", part, g.floats(weight[start:end])))
    return g("Add", *products)


def _scale_through_product(node: NodeProto, g: _Speller) -> str | None:
    if (weight := g.known(node.input[1])) is None:
        return None
    return g("MatMul", g("Mul", node.input[0], g.floats(1 / 3)), g.floats(weight * 3))


def _padding_apart(node: NodeProto, g: _Speller) -> str | None:
    attributes = protos.attributes_of(node)
    if not any(pads := attributes.pop("pads", [])):
        return None
    padded = g("Pad", node.input[0], g.integers([0, 0, *pads[:2], 0, 0, *pads[2:]]))
    return g("Conv", padded, *node.input[1:], **attributes)


def _other_mask(node: NodeProto, g: _Speller) -> str | None:
    low = g.known(node.input[1])
    is_mask = low is not None and low.size == 1 and low.item() < -9000
    return g("Mul", node.input[0], g.floats(-30000)) if is_mask else None


IDENTITIES: dict[str, tuple[str, Callable[[NodeProto, _Speller], str | None]]] = {
    "commuted": ("Add Mul Max", _commuted),
    "regrouped": ("Add Mul", _regrouped),
    "plus_negative": ("Sub", _plus_negative),
    "times_reciprocal": ("Div", _times_reciprocal),
    "square_as_product": ("Pow", _square_as_product),
    "relu_as_max": ("Relu", _relu_as_max),
    "sigmoid_by_tanh": ("Sigmoid", _sigmoid_by_tanh),
    "softmax_in_steps": ("Softmax", _softmax_in_steps),
    "layer_norm_in_steps": ("LayerNormalization", _layer_norm_in_steps),
    "gemm_in_steps": ("Gemm", _gemm_in_steps),
    "product_in_halves": ("MatMul", _product_in_halves),
    "scale_through_product": ("MatMul", _scale_through_product),
    "padding_apart": ("Conv", _padding_apart),
    "other_mask": ("Mul", _other_mask),
}
