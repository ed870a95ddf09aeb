"""Small ONNX models from text, for the tests of the verdict."""

import numpy as np
import onnx.parser
from onnx import numpy_helper


def model(text, opset=18, **weights):
    """`text` is a graph's signature and body. `weights` become its initializers."""
    header = f'<ir_version: 9, opset_import: ["": {opset}, "my": 1]>'
    parsed = onnx.parser.parse_model(f"{header} g {text}")
    for name, array in weights.items():
        parsed.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return parsed


def normal(*shape, seed=0, dtype="float32"):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def verdict(comparison):
    """The kind and the name of the first divergence, or None."""
    return comparison.first and (comparison.first.kind, comparison.first.name)
