"""A decoder of Llama 2 7B's shape in float16, whose weights take next to no room on disk."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from irviz.ir import Array

LAYERS, WIDTH, HEADS, HIDDEN, VOCABULARY = 32, 4096, 32, 11008, 32000
TOKENS = 4
# Only so many rows of a matrix are written. The rest is a hole in the file, and reads as zeros.
_ROWS = 8


class _Builder:
    def __init__(self, data: Path) -> None:
        self.graph = helper.make_graph([], "decoder", [], [])
        self.size, self._data, self._random = 0, data, np.random.default_rng(0)
        data.touch()

    def weight(self, *shape: int) -> str:
        name, length = f"weight_{len(self.graph.initializer)}", 2 * int(np.prod(shape))
        tensor = self.graph.initializer.add(name=name, data_type=TensorProto.FLOAT16, dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        for key, value in ("location", self._data.name), ("offset", self.size), ("length", length):
            tensor.external_data.add(key=key, value=str(value))
        rows = self._random.standard_normal((_ROWS, shape[-1])) / _ROWS
        with self._data.open("r+b") as file:
            file.seek(self.size)
            file.write((rows if len(shape) > 1 else 1 + rows[0]).astype(np.float16).tobytes())
            self.size += length
            file.truncate(self.size)
        return name

    def node(self, op: str, name: str, *operands: str, **attributes: int) -> str:
        node = helper.make_node(op, operands, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.graph.node.append(node)
        return name

    def dense(self, name: str, x: str, *shape: int) -> str:
        return self.node("MatMul", name, x, self.weight(*shape))

    def normalised(self, name: str, x: str) -> str:
        return self.node("RMSNormalization", name, x, self.weight(WIDTH))

    def layer(self, name: str, stream: str, activation: str) -> str:
        x = self.normalised(f"{name}.attention_norm", stream)
        projected = [self.dense(f"{name}.{part}", x, WIDTH, WIDTH) for part in "qkv"]
        heads = {"q_num_heads": HEADS, "kv_num_heads": HEADS}
        x = self.node("Attention", f"{name}.attention", *projected, is_causal=1, **heads)
        x = self.dense(f"{name}.o", x, WIDTH, WIDTH)
        stream = self.node("Add", f"{name}.attended", stream, x)
        x = self.normalised(f"{name}.mlp_norm", stream)
        gate, up = (self.dense(f"{name}.{part}", x, WIDTH, HIDDEN) for part in ("gate", "up"))
        x = self.node("Mul", f"{name}.act", gate, self.node(activation, f"{name}.activation", gate))
        x = self.dense(f"{name}.down", self.node("Mul", f"{name}.gated", x, up), HIDDEN, WIDTH)
        return self.node("Add", f"{name}.out", stream, x)


def write_decoder(path: Path, faulty_layer: int | None = None) -> int:
    """Gives the bytes of its weights. The faulty layer has a Tanh for its Sigmoid."""
    builder = _Builder(path.with_suffix(".data"))
    x = builder.node("Gather", "embedded", builder.weight(VOCABULARY, WIDTH), "ids")
    for number in range(LAYERS):
        x = builder.layer(f"layers.{number}", x, "Tanh" if number == faulty_layer else "Sigmoid")
    builder.dense("logits", builder.normalised("norm", x), WIDTH, VOCABULARY)
    graph, port = builder.graph, helper.make_tensor_value_info
    graph.input.append(port("ids", TensorProto.INT64, ["batch", "length"]))
    graph.output.append(port("logits", TensorProto.FLOAT16, None))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=10)
    path.write_bytes(model.SerializeToString())
    return builder.size


def decoder_feed() -> dict[str, Array]:
    return {"ids": np.arange(TOKENS).reshape(1, -1)}
