"""Runs one builder on arrays, here and in ONNX Runtime."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

import irviz
from irviz import relay


def run(builder, *arrays, **attrs):
    """The result of `builder`, with each array as an input of the module."""
    params = [relay.var(f"x{i}", shape=a.shape, dtype=a.dtype) for i, a in enumerate(arrays)]
    feed = {param.name_hint: array for param, array in zip(params, arrays, strict=True)}
    (result,) = irviz.run(relay.Function(params, builder(*params, **attrs)), feed)
    return result


def onnx_runtime(op_type, *arrays, **attrs):
    """The first output of one ONNX node. None omits an input."""
    names = ["" if array is None else f"x{i}" for i, array in enumerate(arrays)]
    weights = [numpy_helper.from_array(a, n) for a, n in zip(arrays, names, strict=True) if n]
    output = helper.make_tensor_value_info("y", weights[0].data_type, None)
    node = helper.make_node(op_type, names, ["y"], **attrs)
    graph = helper.make_graph([node], "one node", [], [output], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {})[0]


def sample(*shape, dtype="float32"):
    """Seeded numbers between -4 and 4, or up to 8 in an unsigned dtype."""
    low = 0 if dtype.startswith("uint") else -4
    return np.random.default_rng(shape).uniform(low, low + 8, shape).astype(dtype)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)
