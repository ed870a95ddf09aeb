"""Cutting a piece out by hand."""

import numpy as np
import onnxruntime
import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import Explorer
from tests.view.models import image, reference, small_cnn

pytestmark = pytest.mark.browser

PARAMETERS = "[param.name_hint for param in w.extracted['main'].params]"


def expected(tensor):
    return reference(small_cnn(), {"image": image()}, tensor)


def test_several_outputs_and_a_cut_point(notebook):
    explorer = notebook.show("w = irviz.show(mod, inputs=feed)\nw")
    explorer.go_to(1)
    explorer.button("Cut here").click()
    explorer.click(2)
    explorer.click(3, modifiers=["Shift"])
    explorer.button("Extract").click()
    assert notebook.value(PARAMETERS) == ["active"]
    means = notebook.value(
        "[float(out.mean()) for out in "
        "irviz.run(w.extracted, {'active': irviz.values(mod, feed)['active']})]"
    )
    assert means == pytest.approx([expected(t).mean() for t in ("mixed", "squashed")], abs=1e-5)

    explorer.button("Copy code").click()
    expect(explorer.inspector).to_contain_text("Copied")
    line = notebook.page.evaluate("navigator.clipboard.readText()")
    assert notebook.value(f"irviz.ir.structural_equal({line}, w.extracted)")


def test_a_whole_scope_is_opened_and_saved_with_its_inputs(notebook, server):
    explorer = notebook.show("w = irviz.show(mod, inputs=feed)\nw")
    explorer.go_to(5)
    explorer.root.locator("[data-kind=frame]").get_by_text("head", exact=True).click()
    expect(explorer.inspector).to_contain_text("2 outputs, cut at %4")

    explorer.button("Save…").click()
    explorer.root.get_by_label("File name").fill("head.onnx")
    explorer.button("Write").click()
    expect(explorer.inspector).to_contain_text("Saved head.onnx and head.inputs.npz")
    piece = onnxruntime.InferenceSession(server.root / "head.onnx")
    (result,) = piece.run(["scores"], dict(np.load(server.root / "head.inputs.npz")))
    np.testing.assert_allclose(result, expected("scores"), atol=1e-5)

    explorer.button("Open").click()
    expect(explorer.button("Back")).to_be_visible()
    opened = Explorer(explorer.root)
    opened.go_to("logits")
    expect(opened.inspector).to_contain_text("%5")
    shown = float(opened.statistic("mean").inner_text())
    assert shown == pytest.approx(expected("logits").mean(), abs=1e-3)
    opened.button("Back").click()
    explorer.button("Extract").click()
    assert notebook.value(PARAMETERS) == ["residual"]
