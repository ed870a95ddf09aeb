import random
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest

import irviz
from irviz.analysis.extraction import CutWarning
from tests.support.models import minilm_feed, model_path

PIPER_FEED = {
    "input": np.arange(1, 21)[None],
    "input_lengths": np.array([20]),
    "scales": np.float32([0, 1, 0]),
}
KOKORO_FEED = {
    "input_ids": np.arange(12)[None],
    "style": np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype("float32"),
    "speed": np.float32([1]),
}


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def every_tensor(model, feed):
    del model.graph.output[:]
    names = [name for node in model.graph.node for name in node.output if name]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return feed | dict(zip(names, session(model).run(names, feed), strict=True))


@pytest.mark.parametrize(
    ("name", "feed", "cuts"),
    [
        ("minilm", minilm_feed(2, 9), 4),
        pytest.param("minilm", minilm_feed(2, 9), 20, marks=pytest.mark.slow),
        pytest.param("minilm_quantized", minilm_feed(2, 9), 20, marks=pytest.mark.slow),
        pytest.param("piper", PIPER_FEED, 20, marks=pytest.mark.slow),
        pytest.param("kokoro", KOKORO_FEED, 20, marks=pytest.mark.slow),
    ],
)
def test_random_cuts_give_the_whole_models_values_in_onnxruntime(name, feed, cuts, tmp_path):
    model, mod = onnx.load(model_path(name)), irviz.load(model_path(name))
    nodes = [node for node in model.graph.node if node.op_type != "Constant"]
    drawn = [node.output[0] for node in nodes if node.op_type.startswith("Random")]
    tensors = [tensor for node in nodes for tensor in node.output if tensor not in ("", *drawn)]
    whole = every_tensor(model, feed)
    rng = random.Random(0)
    for _ in range(cuts):
        end = rng.randrange(3, len(tensors))
        inputs = rng.sample(tensors[max(0, end - 40) : end], 3) + drawn
        with warnings.catch_warnings(action="ignore", category=CutWarning):
            irviz.save(irviz.extract(mod, tensors[end], inputs=inputs), tmp_path / "piece.onnx")
        piece = onnx.load(tmp_path / "piece.onnx")
        onnx.checker.check_model(piece)
        given = {value.name: whole[value.name] for value in piece.graph.input}
        (got,) = session(piece).run([tensors[end]], given)
        np.testing.assert_allclose(got, whole[tensors[end]], rtol=1e-3, atol=1e-4)
