"""A small model that float16 spoils."""

import numpy as np
from onnx import numpy_helper

from tests.support.onnx_models import parse_model

NORM = """
    [project] h = MatMul(x, w)
    [square] squares = Mul(h, h)
    [mean] variance = ReduceMean<axes = [-1]>(squares)
    [root] size = Sqrt(variance)
    [divide] y = Div(h, size)"""


def norm_model():
    """Its squares overflow if the input is about 100."""
    model = parse_model(f"g (float[4, 16] x) => (float[4, 16] y) {{ {NORM} }}", opset=17)
    weight = np.random.default_rng(0).standard_normal((16, 16), np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weight, "w"))
    return model


def norm_feed(scale):
    return {"x": np.random.default_rng(1).standard_normal((4, 16), np.float32) * scale}


def relative(ours, expected):
    return np.linalg.norm(np.float64(ours) - expected) / np.linalg.norm(expected)
