"""Several views, a narrow pane, teardown, a reload, a dead kernel, and Notebook 7."""

import pytest
from playwright.sync_api import expect

from tests.browser.jupyter import Explorer

pytestmark = pytest.mark.browser


def test_two_widgets_are_independent(notebook):
    one, other = (notebook.show(f"{name} = irviz.show(mod)\n{name}") for name in "ab")
    one.click(0)
    other.click(1)
    assert notebook.value("[a.selection, b.selection]") == [[0], [1]]


def test_one_widget_shown_twice_shares_its_selection(notebook):
    one, other = notebook.show("w = irviz.show(mod, inputs=feed)\nw"), notebook.show("w")
    one.click(1)
    expect(other.inspector).to_contain_text("/stem/Relu")
    expect(one.picture).to_be_visible()
    expect(other.picture).to_be_visible()


def test_a_narrow_pane_puts_the_inspector_below(notebook):
    explorer = notebook.show("w = irviz.show(mod, inputs=feed)\nw.layout.width = '400px'\nw")
    explorer.click(0)
    expect(explorer.picture).to_be_in_viewport(ratio=0.9)
    expect(explorer.button("Extract")).to_be_visible()
    node, inspector = explorer.node(0).bounding_box(), explorer.inspector.bounding_box()
    assert inspector["y"] > node["y"] and inspector["width"] > 390
    assert explorer.root.evaluate("root => root.scrollWidth <= root.clientWidth")


def test_teardown_leaves_no_element_or_worker_behind(notebook):
    page = notebook.page
    explorer = notebook.show("w = irviz.show(mod, inputs=feed)\nw")
    explorer.click(1)
    expect(explorer.picture).to_be_visible()
    assert page.workers
    page.evaluate("window.gone = new WeakRef(document.querySelector('.irviz')), 0")
    notebook.clear()
    notebook.show("w")
    notebook.run("w.close()")
    expect(page.locator(".irviz")).to_have_count(0)
    page.request_gc()
    assert page.evaluate("window.gone.deref() === undefined")
    assert not page.workers


def test_a_reload_restores_the_widget_and_a_dead_kernel_is_named(open_notebook, setup_code):
    notebook = open_notebook()
    explorer = notebook.show(f"{setup_code}\nirviz.show(mod, inputs=feed)")
    explorer.click(0, modifiers=["Alt"])
    explorer.click(1)
    notebook.page.keyboard.press("+")
    explorer.root.get_by_label("Overlay").select_option("FLOPs")
    expect(explorer.box(0)).to_contain_text("FLOP")
    width = explorer.node(1).bounding_box()["width"]
    notebook.command("docmanager:save")
    assert notebook.path.stat().st_size < 15_000
    assert "onnx.Conv" in notebook.path.read_text()

    notebook.page.reload()
    explorer = Explorer(notebook.page.locator(".irviz"))
    expect(explorer.inspector).to_contain_text("/stem/Relu")
    expect(explorer.picture).to_be_visible()
    expect(explorer.inspector).to_contain_text("cut at %0")
    expect(explorer.legend).to_contain_text("FLOPs")
    assert explorer.node(1).bounding_box()["width"] == pytest.approx(width)

    notebook.start("import os; os._exit(1)")
    notebook.page.get_by_role("dialog", name="Kernel Restarting").get_by_role("button").click()
    explorer.click(2)
    expect(explorer.inspector).to_contain_text("/block/Conv")
    expect(explorer.root.get_by_role("alert")).to_contain_text("The kernel is gone")
    before = explorer.node(2).bounding_box()
    mouse = notebook.page.mouse
    mouse.move(before["x"] - 60, before["y"])
    mouse.down()
    mouse.move(before["x"] - 10, before["y"], steps=4)
    mouse.up()
    assert explorer.node(2).bounding_box()["x"] > before["x"] + 30

    notebook.page.reload()
    output = notebook.page.locator(".irviz-saved .jp-OutputArea-output")
    picture = output.evaluate("output => getComputedStyle(output, '::before').content")
    assert "Relu" in picture
    expect(output).to_have_css("font-size", "0px")
    assert output.bounding_box()["height"] > 120


def test_the_basics_in_notebook_7(open_notebook, setup_code):
    notebook = open_notebook(app="notebooks")
    explorer = notebook.show(f"{setup_code}\nw = irviz.show(mod, inputs=feed)\nw")
    explorer.click(1)
    expect(explorer.picture).to_be_visible()
    notebook.check_keys(explorer)
    explorer.button("Extract").click()
    assert "onnx.Relu" in notebook.value("str(w.extracted)")
    notebook.restart()
    explorer.click(0)
    expect(explorer.root.get_by_role("alert")).to_contain_text("The kernel is gone")
