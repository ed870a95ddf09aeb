"""The models that get faults and rewrites, each with its inputs, at a dtype and a magnitude."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnx.utils
import onnx.version_converter
from onnx import ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from benchmarks.mutation.protos import FLOATS, Array, Feed, copy_of, retyped, rounded
from tests.support.deployed_models import deployed_feed, deployed_path

_TEXTS = Path(__file__).with_name("small_graphs.onnxtxt").read_text("utf-8").split("\n\n")[1:]
SMALL_GRAPHS = {text.partition(" ")[0]: text for text in _TEXTS}
# An opset in which every op here takes bfloat16.
_BFLOAT16_OPSET = 24


@dataclass(frozen=True)
class Subject:
    """`magnitude` scales the float inputs, and the biases of a small graph."""

    seed: int
    name: str
    dtype: str
    magnitude: float

    def __str__(self) -> str:
        return f"{self.seed}/{self.name}/{self.dtype}/{self.magnitude:g}"

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that a case can be made again alone."""
        return np.random.default_rng(zlib.crc32(f"{self}/{purpose}".encode()))

    def build(self) -> tuple[ModelProto, Feed]:
        model, feed = (_small if self.name in SMALL_GRAPHS else _real)(self)
        if self.dtype == "bfloat16" and model.opset_import[0].version < _BFLOAT16_OPSET:
            model = onnx.version_converter.convert_version(model, _BFLOAT16_OPSET)
            model.graph.ClearField("value_info")
            model.ir_version = 10
        code = FLOATS[self.dtype]
        feed = {k: rounded(v, code) if v.dtype.kind == "f" else v for k, v in feed.items()}
        return retyped(model, TensorProto.FLOAT, code), feed


def _small(subject: Subject) -> tuple[ModelProto, Feed]:
    opset = _BFLOAT16_OPSET if subject.dtype == "bfloat16" else 18
    header = f'<ir_version: 10, opset_import: ["": {opset}]>'
    model = onnx.parser.parse_model(header + SMALL_GRAPHS[subject.name])
    graph, random, feed = model.graph, subject.random("values"), {}
    for value in list(graph.input):
        array = _drawn(value, subject.magnitude, random)
        if value.name[0] in "wbg":
            graph.initializer.append(numpy_helper.from_array(array.astype(np.float32), value.name))
            graph.input.remove(value)
        else:
            feed[value.name] = array
    return model, feed


def _drawn(value: ValueInfoProto, magnitude: float, random: np.random.Generator) -> Array:
    shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
    match value.name[0]:
        case "w":
            return random.standard_normal(shape) / 4
        case "g":
            return random.uniform(0.5, 1.5, shape)
        case "i":
            return random.integers(0, 10, shape)
        case "m":
            mask = np.ones(shape)
            mask[-1, -3:] = 0
            return mask
    return random.standard_normal(shape) * magnitude


def _real(subject: Subject) -> tuple[ModelProto, Feed]:
    model, feed = (BLOCKS | WHOLE_MODELS)[subject.name]()
    random, feed = subject.random("values"), dict(feed)
    for name, array in feed.items():
        if array.dtype.kind == "f":
            feed[name] = random.standard_normal(array.shape) * subject.magnitude
        elif name == "input_ids":
            feed[name] = random.permuted(array)
    return model, feed


def _part(model: ModelProto, inputs: Feed, output: str, rank: int) -> tuple[ModelProto, Feed]:
    """What lies between the tensors that `inputs` names and `output`."""
    model = copy_of(model)
    graph = model.graph
    ends = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None] * rank)]
    for name, array in inputs.items():
        code = TensorProto.FLOAT if array.dtype.kind == "f" else TensorProto.INT64
        ends.append(helper.make_tensor_value_info(name, code, ["batch", *array.shape[1:]]))
    for field in ("input", "output", "value_info"):
        graph.ClearField(field)
    graph.value_info.extend(ends)
    part = onnx.utils.Extractor(model).extract_model(list(inputs), [output])
    part.graph.ClearField("value_info")
    return part, inputs


def _deployed(name: str, **sizes: int) -> tuple[ModelProto, Feed]:
    return onnx.load(deployed_path(name)), deployed_feed(name, length=6, **sizes)


@cache
def _minilm_layer() -> tuple[ModelProto, Feed]:
    model, feed = _deployed("minilm")
    ends = r"(embeddings|encoder\.layer\.0\.output)\.LayerNorm\.bias"
    start, end = (n.output[0] for n in model.graph.node if any(re.match(ends, i) for i in n.input))
    inputs = {start: np.zeros((2, 6, 384)), "attention_mask": feed["attention_mask"]}
    return _part(model, inputs, end, rank=3)


@cache
def _resnet18(start: str, shape: tuple[int, ...], end: str) -> tuple[ModelProto, Feed]:
    model = onnx.load(deployed_path("resnet18"))
    return _part(model, {start: np.zeros(shape)}, end, rank=2 if end == "logits" else 4)


_Builders = dict[str, Callable[[], tuple[ModelProto, Feed]]]
BLOCKS: _Builders = {
    "minilm_layer": _minilm_layer,
    "resnet18_stem": lambda: _resnet18("image", (1, 3, 32, 32), "layer1.1.act2"),
    "resnet18_block": lambda: _resnet18("layer1.1.act2", (1, 64, 8, 8), "layer2.0.act2"),
    "smollm2_layers": lambda: _deployed("smollm2_short", batch=1, past=3),
}
WHOLE_MODELS: _Builders = {
    "minilm": lambda: _deployed("minilm"),
    "resnet18": lambda: _resnet18("image", (1, 3, 64, 64), "logits"),
}
