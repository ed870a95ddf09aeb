"""Builds small ONNX models, and runs models in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

onnxruntime.set_default_logger_severity(4)

CONTROL_FLOW = """
    g (float[2, 3] x, bool c) => (float[2, 3] y) <int64 n = {3}> {
      a = Abs(x)
      y = Loop(n, "", x) <body = step (int64 i, bool go, float[2, 3] s) => (on, t) {
        on = Identity(go)
        t = If(c) <
          then_branch = yes () => (float[2, 3] r) { r = Add(s, a) },
          else_branch = no () => (float[2, 3] r) { r = Mul(s, x) }>
      }>
    }"""

FUNCTIONS = """
    g (float[2, 3] x, int64 k) => (float[2, 3] y, int64 m) {
      a = local.Twice <slope = 0.5> (x)
      y = local.Twice(a)
      m = local.Bounded(k, "", k)
    }
    <domain: "local", opset_import: ["" : 18, "local" : 1]>
    Twice <slope: float = 0.25> (v) => (w) {
      u = LeakyRelu <alpha: float = @slope> (v)
      w = local.Bounded(u)
    }
    <domain: "local", opset_import: ["" : 18]>
    Bounded (v, low, high) => (w) { s = Add(v, v) w = Clip(s, low, high) }"""


def parse_model(graph, opset=18, ir_version=8, imports=""):
    """A model from ONNX's text syntax, without the header."""
    header = f'<ir_version: {ir_version}, opset_import: ["" : {opset}{imports}]>'
    return onnx.parser.parse_model(f"{header}\n{graph}")


def run_onnxruntime(model, feed):
    """The outputs of a ModelProto or a file, with ONNX Runtime's optimisations off."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options).run(None, feed)


def with_seeded_weights(model, seed=0):
    """A light model whose ConstantOfShape weights, which are all one number, are drawn instead."""
    rng = np.random.default_rng(seed)
    graph = model.graph
    shapes = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = shapes[node.input[0]].tolist()
        if len(shape) > 1:
            weight = rng.standard_normal(shape, np.float32) / np.prod(shape[1:]) ** 0.5
        else:
            weight = rng.uniform(0.5, 1, shape)
        graph.initializer.append(numpy_helper.from_array(weight.astype("f"), node.output[0]))
        graph.input.append(helper.make_tensor_value_info(node.output[0], 1, shape))
        graph.node.remove(node)
    return model
