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
    explorer.go_to(2)
    explorer.root.locator(".iv-graph-host").get_by_text("block").first.click()
    expect(explorer.inspector).to_contain_text("cut at %1")

    explorer.button("Save…").click()
    explorer.root.get_by_label("File name").fill("block.onnx")
    explorer.button("Write").click()
    expect(explorer.inspector).to_contain_text("Saved block.onnx and block.inputs.npz")
    piece = onnxruntime.InferenceSession(server.root / "block.onnx")
    (result,) = piece.run(None, dict(np.load(server.root / "block.inputs.npz")))
    np.testing.assert_allclose(result, expected("residual"), atol=1e-5)

    explorer.button("Open").click()
    expect(explorer.button("Back")).to_be_visible()
    opened = Explorer(explorer.root)
    opened.go_to("squashed")
    expect(opened.inspector).to_contain_text("%1")
    shown = float(opened.statistic("mean").inner_text())
    assert shown == pytest.approx(expected("squashed").mean(), abs=1e-3)
    opened.button("Back").click()
    explorer.button("Extract").click()
    assert notebook.value(PARAMETERS) == ["active"]
