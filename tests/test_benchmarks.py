"""What the benchmarks stand on. Nothing here is timed."""

import numpy as np
import onnx
import onnxruntime
import pytest

import irviz
from benchmarks import growth
from benchmarks.__main__ import TOPICS
from benchmarks.harness import Row
from benchmarks.page import PAGE, rewritten
from benchmarks.synthetic import SHAPES, synthetic_model


def test_the_synthetic_model_runs_and_has_shape_arithmetic_to_remove(tmp_path):
    path = synthetic_model(200, tmp_path)
    onnx.checker.check_model(path, full_check=True)
    assert 200 <= len(onnx.load(path).graph.node) < 300
    random = np.random.default_rng(0)
    feed = {name: random.random(shape, np.float32) for name, shape in SHAPES.items()}
    (expected,) = onnxruntime.InferenceSession(path).run(None, feed)
    static = irviz.make_static(mod := irviz.load(path), shapes=SHAPES)
    assert "onnx.Shape" in str(mod) and "onnx.Shape" not in str(static)
    np.testing.assert_allclose(irviz.run(static, feed)[0], expected, atol=1e-5)


@pytest.mark.parametrize("case", growth.CASES)
def test_the_growing_models_run_as_in_onnx_runtime(case):
    model = growth.GrowingModel(swapped=True)
    proto = model.proto(growth.CASES[case][0](model, 5))
    (expected,) = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, model.feed)
    np.testing.assert_array_equal(irviz.run(irviz.load(proto), model.feed)[0], expected)


@pytest.mark.parametrize("topic", TOPICS)
def test_new_figures_take_the_place_of_the_old(topic):
    def figures(task):
        return [Row(task, 3, "a", 2, 1), Row(task, 3, "b", 2, 1, "MB"), Row(task, 3, "c", 2, 1)]

    page = PAGE.read_text("utf-8")
    first = rewritten(page, topic, figures("earlier"))
    second = rewritten(first, topic, figures("later"))
    assert second == first.replace("earlier", "later") != first
    assert second.partition("`make bench`")[2] == page.partition("`make bench`")[2]
