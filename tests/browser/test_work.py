"""Nothing that the user did or has is lost, and what is shown follows it. In both apps."""

import onnx
import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import Explorer
from tests.support.onnx_models import parse_model

pytestmark = pytest.mark.browser


@pytest.fixture
def notebook(either_notebook):
    return either_notebook


def test_jupyters_shortcuts_and_our_forms_take_real_keys(notebook):
    explorer, keyboard = notebook.show("w = irviz.show(mod)\nw"), notebook.page.keyboard
    explorer.click(1)
    notebook.save()
    cells = notebook.cells.count()
    keyboard.type("ddab")  # To Jupyter: delete this cell, and add two.
    explorer.button("Zoom in").press("a")
    assert notebook.cells.count() == cells
    explorer.button("Use samples").press("Enter")
    expect(explorer.picture).to_be_visible()
    expect(explorer.graph).to_be_focused()
    keyboard.press("i")
    expect(explorer.root.get_by_role("spinbutton", name="batch")).to_be_focused()
    keyboard.type("3\n")
    expect(explorer.value).to_contain_text("3\N{MULTIPLICATION SIGN}8")
    keyboard.press("Escape")
    expect(explorer.root.get_by_role("dialog")).to_have_count(0)
    expect(explorer.graph).to_be_focused()
    keyboard.press("e")
    expect(explorer.inspector).to_contain_text("are in w.extracted")
    assert "onnx.Relu" in notebook.value("str(w.extracted)")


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


def test_the_work_outlasts_a_reload_and_the_cost_is_that_of_the_latest_inputs(notebook):
    explorer, keyboard = (
        notebook.show("w = irviz.show(mod, inputs=feed)\nw"),
        notebook.page.keyboard,
    )
    notebook.run("w.inputs = {'image': feed['image'].repeat(3, 0)}")
    explorer.go_to(5)
    keyboard.press("Escape")
    keyboard.type("[")
    expect(explorer.root.locator("[data-kind=folded]")).to_contain_text("head")
    explorer.go_to(1)
    keyboard.press("Escape")
    explorer.click(0, modifiers=["Alt"])
    keyboard.type("+oF")
    relu_cost = f"{3 * 8 * 32 * 32 / 1000:.1f} kFLOP"
    expect(explorer.box(1)).to_contain_text(relu_cost)
    notebook.save()
    width = explorer.node(1).bounding_box()["width"]

    notebook.reload()
    explorer = Explorer(notebook.page.locator(".irviz"))
    expect(explorer.box(1)).to_contain_text(relu_cost)
    expect(explorer.legend).to_contain_text("batch=3")
    expect(explorer.picture).to_be_visible()
    expect(explorer.inspector).to_contain_text("cut at %0")
    assert explorer.node(1).bounding_box()["width"] == pytest.approx(width)
    explorer.graph.press("0")
    expect(explorer.root.locator("[data-kind=folded]")).to_contain_text("head")


def test_a_piece_follows_the_inputs_and_warns_of_a_random_op_until_it_is_cut_off(notebook, server):
    noisy = "g (float[1] x) => (y) { r = RandomNormalLike(x) a = Neg(x) y = Add(r, a) }"
    onnx.save(parse_model(noisy), server.root / "noisy.onnx")
    explorer = notebook.show("w = irviz.show('noisy.onnx', inputs={'x': [2.0]})\nw")
    keyboard, warning = notebook.page.keyboard, "may draw other random numbers at %0"
    explorer.click(2)
    expect(explorer.inspector).to_contain_text(warning)
    for cut in (0, 1):
        explorer.click(cut)
        keyboard.press("x")
    explorer.click(2)
    expect(explorer.inspector).to_contain_text("cut at %0 %1")
    expect(explorer.inspector).not_to_contain_text(warning)
    explorer.button("Open").press("Enter")
    expect(explorer.button("Back")).to_be_visible()
    piece = Explorer(explorer.root)
    piece.root.locator("[data-expr-id]:visible").get_by_text("a", exact=True).click()
    expect(piece.value.get_by_role("listitem")).to_have_text("-2.0")
    notebook.run("w.inputs['x'] = [5.0]")
    expect(piece.value.get_by_role("listitem")).to_have_text("-5.0")


def test_widgets_share_their_values_and_one_that_is_gone_gives_them_up(notebook):
    held = "sorted(each.held_bytes for each in irviz.view.memory._values.values())"
    notebook.run("x = relay.var('x', shape=(12345,))\nchain = irviz.IRModule.from_expr(-x)")
    for _ in range(2):
        explorer = notebook.show("irviz.show(chain, inputs={'x': np.ones(12345, 'float32')})")
        explorer.graph.press("End")
        expect(explorer.picture).to_be_visible()
    assert notebook.value(held).count(4 * 12345) == 1
    notebook.clear()
    assert 4 * 12345 not in notebook.value(held)
