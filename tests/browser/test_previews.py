"""Tensor previews, and the inputs that they follow."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def show_array(notebook, code):
    """An explorer with an input that holds the array `a` selected."""
    return notebook.show(
        f"{code}\n"
        "x = relay.var('x', shape=a.shape, dtype=a.dtype.name)\n"
        "w = irviz.show(relay.copy(x), inputs={'x': a})\n"
        "w.selection = ['x']\n"
        "w"
    )


def shape(*sizes):
    return "\N{MULTIPLICATION SIGN}".join(map(str, sizes))


def colours(explorer):
    """The distinct RGBA colours in the picture."""
    pixels = explorer.picture.locator("canvas").evaluate(
        "c => [...new Set(new Uint32Array(c.getContext('2d')"
        ".getImageData(0, 0, c.width, c.height).data.buffer))]"
    )
    return {tuple(pixel.to_bytes(4, "little")) for pixel in pixels}


def test_axes_sliders_tiles_and_zoom(notebook):
    explorer = show_array(notebook, "a = np.arange(5 * 40 * 50).reshape(5, 40, 50)")
    readout = explorer.value.get_by_label("Element")
    explorer.value.get_by_role("slider", name="axis 0").press("End")
    expect(readout).to_have_text("[4, :, :]")
    explorer.picture.hover(position={"x": 2, "y": 2})
    expect(readout).to_have_text("[4, 0, 0] 8000")
    explorer.picture.click(position={"x": 2, "y": 2})
    expect(explorer.picture.locator("canvas")).to_have_attribute("width", "13")
    explorer.picture.click(position={"x": 2, "y": 2})
    numbers = explorer.picture.locator("span")
    expect(numbers).to_have_text([str(8000 + 50 * r + c) for r in range(4) for c in range(4)])
    explorer.picture.press("ArrowDown")
    expect(numbers.first).to_have_text("8050")

    readout.hover()
    explorer.value.get_by_label("Axis for rows").select_option("0")
    expect(readout).to_have_text("[:, 1, :]")
    explorer.button("Tiles").click()
    expect(readout).to_contain_text("[:, :, :]")
    explorer.picture.click(position={"x": 1, "y": 1})
    expect(explorer.picture).to_have_accessible_name("Tensor heatmap")


def test_a_lone_nan_and_outlier_survive_shrinking_and_can_be_found(notebook):
    explorer = show_array(
        notebook,
        "a = np.zeros((2000, 2000), 'float32')\n"
        "a[1234, 77], a[5, 1999], a[700, 700], a[9, 9] = np.nan, np.inf, 3.25, -3.25",
    )
    expect(explorer.statistic("NaN")).to_have_text("1")
    expect(explorer.value.locator("[data-diverging]")).to_have_attribute("data-diverging", "true")
    assert len(colours(explorer)) == 5
    expect(explorer.picture.locator(".iv-ring")).to_have_count(4)
    explorer.statistic("NaN").get_by_role("button").click()
    expect(explorer.picture).to_contain_text("nan")
    explorer.statistic("max").get_by_role("button").click()
    expect(explorer.picture).to_contain_text("3.25")


def test_an_image_is_drawn_in_colour(notebook):
    explorer = show_array(notebook, "a = np.zeros((1, 3, 20, 20), 'float32'); a[0, 0, :10] = 1")
    expect(explorer.picture).to_have_accessible_name("Tensor rgb")
    assert colours(explorer) == {(255, 0, 0, 255), (0, 0, 0, 255)}


def test_a_vector_is_a_line(notebook):
    explorer = show_array(notebook, "a = np.linspace(-1, 1, 500)")
    expect(explorer.picture).to_have_accessible_name("Tensor line")
    expect(explorer.statistic("min")).to_have_text("-1")


@pytest.mark.parametrize(
    ("array", "text"),
    [
        ("np.array(2**63 - 1)", "9223372036854775807"),
        ("np.array([True, False])", "truefalse"),
        ("np.zeros((2, 0))", "no elements"),
    ],
)
def test_small_values_are_exact(notebook, array, text):
    expect(show_array(notebook, f"a = {array}").value).to_contain_text(text)


def test_samples_are_offered_marked_and_resized(notebook):
    explorer = notebook.show("w = irviz.show(mod)\nw")
    explorer.go_to("head.weight")
    expect(explorer.value).to_contain_text(shape(8, 20))
    explorer.go_to("logits")
    explorer.button("Use samples").click()
    expect(explorer.value).to_contain_text("sample inputs")
    expect(explorer.value).to_contain_text(shape(1, 20))
    explorer.button("Inputs").click()
    explorer.root.get_by_role("spinbutton", name="batch").fill("3")
    explorer.button("Draw samples").click()
    expect(explorer.value).to_contain_text(shape(3, 20))
    assert notebook.value("w.inputs['image'].shape") == [3, 3, 32, 32]
    notebook.run("w.inputs['image'] = feed['image']")
    expect(explorer.value).to_contain_text(shape(1, 20))
    expect(explorer.value).not_to_contain_text("sample inputs")


def test_a_busy_kernel_is_named_and_the_preview_follows(notebook, server):
    explorer = notebook.show("irviz.show(mod, inputs=feed)")
    notebook.start("import os, time\nwhile not os.path.exists('free'): time.sleep(0.05)")
    explorer.click(1)
    expect(explorer.inspector).to_contain_text("/stem/Relu")
    expect(explorer.value).to_contain_text("The kernel is busy")
    (server.root / "free").touch()
    expect(explorer.picture).to_be_visible()


def test_a_long_run_leaves_the_notebook_usable_and_can_be_cancelled(notebook):
    explorer = notebook.show(
        "import threading\n"
        "gate = threading.Event()\n"
        "def wait(x):\n"
        "    gate.wait(100)\n"
        "    return x\n"
        "slow = irviz.ir.Op('slow', rule=lambda x: x, kernel=wait, eager=True)\n"
        "irviz.show(relay.negative(slow(relay.var('x', shape=()))), inputs={'x': 2.0})"
    )
    explorer.click(1)
    expect(explorer.value).to_contain_text("Computing")
    assert notebook.value("6 * 7") == 42
    explorer.button("Cancel").click()
    expect(explorer.value).to_contain_text("Cancelled")
    notebook.run("gate.set()")
    explorer.button("Try again").click()
    expect(explorer.value).to_contain_text("-2.0")


def test_a_mask_is_marked_and_a_whole_view_stays_whole(either_notebook):
    notebook = either_notebook
    explorer = notebook.show(
        "def scores(n):\n"
        "    a = np.linspace(-1, 1, 2 * n * n, dtype='float32').reshape(2, n, n)\n"
        "    a[..., 0] = np.finfo('float32').min\n"
        "    return {'x': a}\n"
        "x = relay.var('x', shape=(2, relay.Any(), relay.Any()))\n"
        "w = irviz.show(relay.copy(x), inputs=scores(9))\nw.selection = [0]\nw"
    )
    expect(explorer.value).to_contain_text("18 mask-like elements")
    assert len(colours(explorer)) > 20
    explorer.value.get_by_role("slider").press("End")
    expect(explorer.value.get_by_label("Element")).to_have_text("[1, :, :]")
    notebook.run("w.inputs = scores(32)")
    expect(explorer.picture.locator("canvas")).to_have_attribute("width", "32")
