"""Nothing that the user did or has is lost: keys, forms, cuts and files."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_jupyters_shortcuts_and_our_forms_take_real_keys(notebook):
    notebook.check_keys(notebook.show("w = irviz.show(mod)\nw"))


def test_no_repeated_gesture_replaces_a_file(notebook, server):
    explorer, keyboard = notebook.show("irviz.show(mod)"), notebook.page.keyboard
    mine, model = server.root / "mine.onnx", (server.root / "cnn.onnx").read_bytes()
    mine.write_text("mine")
    explorer.click(1)
    explorer.button("Save…").click()
    keyboard.type("cnn.onnx\n")
    expect(explorer.inspector).to_contain_text("is the model that is open")
    keyboard.press("Control+a")
    keyboard.type("mine.onnx\n")
    expect(explorer.button("Replace it")).to_be_visible()
    keyboard.press("Enter")
    explorer.button("Write").dblclick(delay=150)
    expect(explorer.button("Replace it")).to_be_visible()
    assert (mine.read_text(), (server.root / "cnn.onnx").read_bytes()) == ("mine", model)
    explorer.button("Replace it").press("Enter")
    expect(explorer.inspector).to_contain_text("Saved mine.onnx")
    expect(explorer.graph).to_be_focused()
    assert b"Relu" in mine.read_bytes()


def test_cuts_stay_are_named_truly_and_can_be_undone(notebook):
    explorer, keyboard = notebook.show("w = irviz.show(mod)\nw"), notebook.page.keyboard
    explorer.click(2)
    keyboard.press("x")
    keyboard.press("ArrowUp")
    expect(explorer.inspector).to_contain_text("Cuts outside this piece: %2")
    expect(explorer.inspector).not_to_contain_text("cut at")
    explorer.graph.click(position={"x": 8, "y": 300})
    expect(explorer.inspector).to_contain_text("Cuts: %2")
    keyboard.press("{")
    expect(explorer.node(9)).to_have_count(0)
    explorer.button("Clear").click()
    for _ in range(3):
        keyboard.press("Control+z")
    expect(explorer.inspector).to_contain_text("/stem/Relu")
    expect(explorer.root.locator("[data-kind=folded]")).to_have_count(0)
    assert notebook.value("[w.selection, w.cuts]") == [[1], [2]]

    notebook.run("w.selection = ['squashed']")
    explorer.button("Open").click()
    explorer.button("Back").click()
    expect(explorer.graph).to_be_focused()
    expect(explorer.inspector).to_contain_text("cut at %2")
