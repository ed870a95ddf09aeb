"""Search, selection, the text view, keys, overlays, matches and diffs."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.view.models import HOSTILE_NAME, image, reference, small_cnn

pytestmark = pytest.mark.browser


def test_search_counts_and_steps(notebook):
    explorer = notebook.show("mod")
    count = explorer.root.get_by_label("result count")
    for query, found in [("conv", 2), ("/head/", 8), ("int64", 5), ("8x20", 1), ("nothing", 0)]:
        explorer.search.fill(query)
        expect(count).to_have_text(str(found))
    explorer.go_to("conv")
    expect(explorer.inspector).to_contain_text("/stem/Conv")
    explorer.button("Next result").click()
    expect(count).to_have_text("2 / 2")
    expect(explorer.inspector).to_contain_text("/block/Conv")
    explorer.go_to(10)
    expect(explorer.node(10)).to_be_in_viewport()
    expect(explorer.inspector).to_contain_text("/head/MatMul")
    explorer.section("Operands").get_by_role("button", name="Reshape").click()
    expect(explorer.inspector).to_contain_text("/head/Reshape")


def test_graph_text_and_python_share_the_selection(notebook):
    explorer = notebook.show("w = irviz.show(mod)\nw")
    explorer.button("Both").click()
    lines = explorer.root.get_by_role("listbox", name="Module text")
    selected = lines.get_by_role("option", selected=True)
    explorer.click(1)
    expect(selected).to_contain_text("%1 = onnx.Relu")
    lines.get_by_text("onnx.Tanh").click(modifiers=["Shift"])
    assert notebook.value("w.selection") == [1, 3]
    notebook.run("w.selection = ['logits']")
    expect(selected).to_contain_text("onnx.MatMul")
    expect(explorer.node(10)).to_be_visible()


def test_the_text_view_holds_only_the_lines_in_view(notebook):
    explorer = notebook.show(
        "chain = relay.var('x', shape=(2,))\n"
        "for _ in range(3000): chain = relay.exp(chain)\n"
        "irviz.show(chain)"
    )
    explorer.button("Text").click()
    explorer.go_to(2500)
    lines = explorer.root.get_by_role("listbox", name="Module text")
    expect(lines.get_by_role("option", selected=True)).to_contain_text("%2500 = exp(%2499)")
    assert lines.get_by_role("option").count() < 80


def test_keys_reach_the_explorer_and_not_the_notebook(notebook):
    explorer = notebook.show("mod")
    keyboard = notebook.page.keyboard
    explorer.click(0)
    keyboard.press("ArrowDown")
    expect(explorer.inspector).to_contain_text("/stem/Relu")
    keyboard.press("?")
    expect(explorer.root.get_by_role("dialog", name="Keys")).to_contain_text("Fit the graph")
    keyboard.press("?")
    expect(explorer.root.get_by_role("dialog")).to_have_count(0)
    keyboard.type("dd/a")  # To JupyterLab: delete this cell, and add another.
    expect(explorer.search).to_have_value("a")
    expect(notebook.cells).to_have_count(2)


def test_view_options_hide_fold_and_narrow(notebook):
    explorer = notebook.show("mod")
    explorer.go_to("/head/Reshape")
    shape = explorer.root.locator("[data-expr-id]", has_text="Concat")
    expect(shape).to_be_visible()
    explorer.button("View options").click()
    explorer.button("Hide").click()
    expect(shape).to_have_count(0)
    explorer.root.get_by_role("group", name="Neighbourhood").get_by_text("1").click()
    expect(explorer.node(11)).to_have_count(0)
    explorer.button("Show the whole graph").click()
    explorer.button("All").click()
    expect(explorer.node(9)).to_have_count(0)


def test_overlays_have_legends(notebook):
    explorer = notebook.show("irviz.show(mod, inputs=feed, overlay={'ms': {0: 1.5, 'active': 7}})")
    overlay = explorer.root.get_by_label("Overlay")
    expect(explorer.legend).to_contain_text(re.compile("ms.*1.5.*7"))
    expect(explorer.box(0)).to_contain_text("1.5")
    overlay.select_option("FLOPs")
    expect(explorer.legend).to_contain_text(f"{2 * 32 * 32 * 8 * 8 * 9 / 1e6:.2f} MFLOP")
    explorer.button("Go to largest").click()
    expect(explorer.inspector).to_contain_text("/block/Conv")
    overlay.select_option("Value range")
    expect(explorer.box(2)).to_contain_text("…")
    overlay.select_option("NaN and Inf")
    explorer.legend.get_by_role("button", name="Has NaN 1").click()
    nans = np.isnan(reference(small_cnn(), {"image": image()}, "broken")).sum()
    expect(explorer.box(12)).to_contain_text(f"{nans} NaN")


def test_stepping_through_the_matches_of_a_pattern(notebook):
    explorer = notebook.show(
        "from irviz.relay.dataflow_pattern import is_op, wildcard\n"
        "irviz.show(mod, highlight=is_op('onnx.Conv')(wildcard(), wildcard()))"
    )
    for position, name in [(1, "/stem/Conv"), (2, "/block/Conv"), (1, "/stem/Conv")]:
        explorer.button("Next match").click()
        expect(explorer.root.get_by_label("match count")).to_have_text(f"{position} / 2")
        expect(explorer.inspector).to_contain_text(name)


def test_why_dynamic_names_the_input_to_fix(notebook):
    explorer = notebook.show("mod")
    explorer.go_to("logits")
    explorer.button("Why dynamic?").click()
    expect(explorer.section("Dimensions")).to_contain_text(re.compile("batch.*image"))


def test_a_diff_shows_old_and_new_attributes(notebook):
    explorer = notebook.show("irviz.diff(mod, irviz.load('other.onnx'))")
    expect(explorer.root.get_by_role("button", name="1 changed")).to_be_visible()
    explorer.button("Next change").click()
    expect(explorer.node(11)).to_have_attribute("data-diff", "changed")
    changes = explorer.section("Changes")
    expect(changes.locator("del")).to_have_text("1")
    expect(changes.locator("ins")).to_have_text("0")
    explorer.button("Text").click()
    expect(explorer.root.locator(".iv-line:not([data-mark=''])")).to_have_count(2)


def test_a_diff_shows_old_and_new_types(notebook):
    explorer = notebook.show("irviz.diff(mod, irviz.make_static(mod, dims={'batch': 4}))")
    explorer.go_to("logits")
    changes = explorer.section("Changes")
    expect(changes.locator("del")).to_have_text("f32[batch,20]")
    expect(changes.locator("ins")).to_have_text("f32[4,20]")
    explorer.go_to("/head/Reshape")
    removed = explorer.root.locator('[data-diff="removed"]:visible', has_text="Gather")
    expect(removed).to_be_visible()
    explorer.button("After").click()
    expect(removed).to_have_count(0)


def test_names_from_a_model_stay_text(notebook):
    explorer = notebook.show("irviz.show('other.onnx')")
    explorer.button("Both").click()
    explorer.go_to("onerror")
    expect(explorer.inspector).to_contain_text(HOSTILE_NAME)
    expect(explorer.root.locator("img")).to_have_count(0)
    assert notebook.page.evaluate("window.hacked") is None
