"""The main job, on a real model, with real clicks."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from playwright.sync_api import expect

from tests.support.models import minilm_feed, model_path
from tests.view.models import reference

pytestmark = pytest.mark.browser

SOFTMAX = "/encoder/layer.0/attention/self/Softmax"


@pytest.fixture(scope="module")
def notebook(open_notebook, server):
    for seed in (0, 1):
        np.savez(server.root / f"feed{seed}.npz", **minilm_feed(seed=seed))
    opened = open_notebook()
    opened.run(
        "import irviz, numpy as np\n"
        f"mod = irviz.load({str(model_path('minilm'))!r})\n"
        "feed, other = (dict(np.load(f'feed{seed}.npz')) for seed in (0, 1))"
    )
    return opened


def test_every_type_is_known_in_terms_of_the_input_dimensions(notebook):
    explorer = notebook.show("mod")
    zoom = explorer.button("Fit the graph").bounding_box()
    mask = explorer.root.locator("[data-expr-id]", has_text="attention_mask").first
    assert mask.bounding_box()["y"] > zoom["y"] + zoom["height"], "the buttons cover an input"
    explorer.go_to(SOFTMAX)
    expect(explorer.inspector).to_contain_text("f32[batch_size,12,sequence_length,sequence_length]")
    explorer.root.get_by_label("Overlay").select_option("Dynamic dimensions")
    expect(explorer.legend).to_contain_text(re.compile(r"Named dimension \d{3}"))
    expect(explorer.legend).to_contain_text("Unknown dimension 0")


def test_the_diff_to_a_static_model_leaves_no_shape(notebook, server):
    notebook.clear()
    explorer = notebook.show(
        "static = irviz.make_static(mod, dims={'batch_size': 1, 'sequence_length': 128})\n"
        "irviz.save(static, 'static.onnx')\n"
        "irviz.diff(mod, static)"
    )
    expect(explorer.root.get_by_label("Fold unchanged")).to_be_checked()
    shapes = sum(node.op_type == "Shape" for node in onnx.load(model_path("minilm")).graph.node)
    explorer.search.fill("onnx.Shape")
    expect(explorer.root.get_by_label("result count")).to_have_text(str(shapes))
    explorer.search.press("Enter")
    expect(explorer.root.locator('[data-diff="removed"]', has_text="Shape").first).to_be_visible()
    explorer.button("After").click()
    expect(explorer.root.get_by_label("result count")).to_have_text("0")

    static, original = (
        onnxruntime.InferenceSession(path).run(None, minilm_feed())[0]
        for path in (server.root / "static.onnx", model_path("minilm"))
    )
    np.testing.assert_allclose(static, original, rtol=1e-3, atol=1e-4)


def test_click_a_softmax_change_the_inputs_and_extract(notebook, server):
    model = onnx.load(model_path("minilm"))
    tensor = next(node.output[0] for node in model.graph.node if node.name == SOFTMAX)
    expected = [reference(model, minilm_feed(seed=seed), tensor) for seed in (0, 1)]

    def shows(attention):
        maximum = explorer.statistic("max")
        index = ", ".join(map(str, np.unravel_index(attention.argmax(), attention.shape)))
        expect(maximum).to_have_attribute("title", re.compile(re.escape(f"at [{index}]")))
        assert float(maximum.inner_text()) == pytest.approx(attention.max(), rel=1e-3)
        return explorer.picture.locator("canvas").evaluate("canvas => canvas.toDataURL()")

    notebook.clear()
    explorer = notebook.show("w = irviz.show(mod, inputs=feed)\nw")
    explorer.go_to("/encoder/layer.0/attention/self/Add")
    explorer.root.locator("[data-expr-id]", has_text="Softmax").first.click()
    expect(explorer.inspector).to_contain_text(SOFTMAX)
    first = shows(expected[0])
    expect(explorer.value.get_by_role("img", name="Histogram")).to_be_visible()
    notebook.run("w.inputs = other")
    assert shows(expected[1]) != first

    explorer.button("Extract").click()
    notebook.run(
        "names = [param.name_hint for param in w.extracted['main'].params]\n"
        "np.save('attention.npy', irviz.run(w.extracted, {n: other[n] for n in names})[0])"
    )
    result = np.load(server.root / "attention.npy")
    np.testing.assert_allclose(result, expected[1], rtol=1e-3, atol=1e-4)
