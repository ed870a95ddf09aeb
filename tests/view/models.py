"""A small ONNX model with scopes, weights, shape arithmetic and a node that makes NaNs."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

HOSTILE_NAME = '<img src=x onerror="window.hacked=1"></script>'


def small_cnn(*, axis=1, last_name="/head/Log"):
    random = np.random.default_rng(0)
    weights = {
        "stem.weight": random.normal(0, 0.3, (8, 3, 3, 3)).astype(np.float32),
        "block.weight": random.normal(0, 0.2, (8, 8, 3, 3)).astype(np.float32),
        "head.weight": random.normal(0, 0.3, (8, 20)).astype(np.float32),
        "first": np.array([0]),
        "rest": np.array([-1]),
    }

    def node(op, inputs, output, name, **attributes):
        return helper.make_node(op, inputs, [output], name, **attributes)

    nodes = [
        node("Conv", ["image", "stem.weight"], "stem", "/stem/Conv", pads=[1] * 4),
        node("Relu", ["stem"], "active", "/stem/Relu"),
        node("Conv", ["active", "block.weight"], "mixed", "/block/Conv", pads=[1] * 4),
        node("Tanh", ["mixed"], "squashed", "/block/Tanh"),
        node("Add", ["squashed", "active"], "residual", "/block/Add"),
        node("GlobalAveragePool", ["residual"], "pooled", "/head/Pool"),
        node("Shape", ["pooled"], "shape", "/head/Shape"),
        node("Gather", ["shape", "first"], "batch_size", "/head/Gather"),
        node("Concat", ["batch_size", "rest"], "target", "/head/Concat", axis=0),
        node("Reshape", ["pooled", "target"], "flat", "/head/Reshape"),
        node("MatMul", ["flat", "head.weight"], "logits", "/head/MatMul"),
        node("Softmax", ["logits"], "scores", "/head/Softmax", axis=axis),
        node("Log", ["logits"], "broken", last_name),
    ]
    graph = helper.make_graph(
        nodes,
        "small_cnn",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 32, 32])],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 20])
            for name in ("scores", "broken")
        ],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def image(batch=1, seed=1):
    return np.random.default_rng(seed).random((batch, 3, 32, 32), np.float32)


def reference(model, feed, tensor):
    """ONNX Runtime's value for any tensor of `model`."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    if tensor not in [output.name for output in model.graph.output]:
        exposed.graph.output.add().name = tensor
    return onnxruntime.InferenceSession(exposed.SerializeToString()).run([tensor], feed)[0]
