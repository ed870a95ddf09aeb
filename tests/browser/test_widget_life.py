"""Several views, a narrow pane, teardown, and a dead kernel."""

import pytest
from playwright.sync_api import expect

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


@pytest.mark.parametrize("app", ["lab", "notebooks"])
def test_a_dead_kernel_is_named_and_a_reopened_notebook_has_a_picture(
    open_notebook, setup_code, app
):
    notebook = open_notebook(app=app)
    explorer = notebook.show(f"{setup_code}\nirviz.show(mod, inputs=feed)")
    notebook.save()
    assert notebook.path.stat().st_size < 15_000
    assert "onnx.Conv" in notebook.path.read_text()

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
