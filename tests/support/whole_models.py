"""Real models with inputs for them, and every tensor in them according to ONNX Runtime."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import onnx

import irviz
from tests.support.models import minilm_feed, model_path
from tests.support.onnx_cases import LIGHT_MODELS
from tests.support.onnx_models import run_onnxruntime, with_seeded_weights

CNNS = {path.stem: path for path in LIGHT_MODELS}


@dataclass
class WholeModel:
    name: str
    proto: onnx.ModelProto
    feed: dict

    @cached_property
    def module(self):
        return irviz.load(self.proto)

    @cached_property
    def reference(self):
        """The inputs and every node's outputs, by name."""
        return self.feed | self.run_reference()

    def run_reference(self):
        graph = self.proto.graph
        declared = [value.name for value in graph.output]
        used = {name for node in graph.node for name in node.input}
        inner = [name for node in graph.node for name in node.output if name in used]
        added = [name for name in inner if name and name not in declared]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in added)
        try:
            return dict(zip(declared + added, run_onnxruntime(self.proto, self.feed), strict=True))
        finally:
            del graph.output[len(declared) :]


def whole_model(name: str) -> WholeModel:
    rng = np.random.default_rng(0)
    if name in CNNS:
        proto = with_seeded_weights(onnx.load(CNNS[name]))
        weights = {tensor.name for tensor in proto.graph.initializer}
        (image,) = (value.name for value in proto.graph.input if value.name not in weights)
        return WholeModel(name, proto, {image: rng.standard_normal((1, 3, 224, 224), np.float32)})
    if name == "piper":
        feed = {
            "input": rng.integers(1, 100, (1, 12)),
            "input_lengths": np.array([12]),
            # No noise, so that the output is the same in every run.
            "scales": np.array([0, 1, 0], np.float32),
        }
    elif name == "kokoro":
        feed = {
            "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 0]]),
            "style": rng.standard_normal((1, 256), np.float32) / 10,
            "speed": np.array([1.5], np.float32),
        }
    else:
        feed = minilm_feed()
    return WholeModel(name, onnx.load(model_path(name)), feed)
