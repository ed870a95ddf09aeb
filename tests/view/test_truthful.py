"""What the explorer shows is so: cost, scales, views and pieces on new inputs."""

import numpy as np
import onnx
import pytest

import irviz
from irviz import relay
from irviz.view.preview import preview
from irviz.view.preview.statistics import statistics
from tests.support.onnx_models import parse_model
from tests.view.models import small_cnn
from tests.view.test_handler import Page

SELECTING = """g (float[n] x, bool[n] keep) => (y) { kept = Compress(x, keep) y = Exp(kept) }"""
FEED = {"x": np.ones(5, "float32"), "keep": np.array([1, 0, 1, 1, 0], bool)}


def test_with_inputs_a_shape_that_depends_on_data_has_its_cost():
    module = irviz.load(parse_model(SELECTING))
    assert irviz.summary(module).ops["onnx.Exp"].unknown == 1
    totals = irviz.summary(module, inputs=FEED)
    assert (totals.ops["onnx.Exp"].flops, totals.total.unknown, totals.dims) == (3, 0, {"n": 5})
    assert Page(module).ask("cost")["flops"][1] is None
    assert Page(module, inputs=FEED).ask("cost")["flops"][1] == 3


@pytest.mark.parametrize(
    ("dtype", "mask"),
    [("float32", -3.4028235e38), ("float32", -10_000), ("float16", -65504), ("int64", 2**63 - 1)],
)
def test_a_mask_is_left_out_of_the_scale(dtype, mask):
    found = statistics(np.array([-2, mask, 8, mask], dtype))
    assert (found.sentinels.count, found.range, found.mean) == (2, (-2, 8), 3)
    assert sum(found.histogram) == 2


@pytest.mark.parametrize("elements", [[1, 60_000], [1, -2e4, -5e4], [-800, -1e4], [1, -np.inf]])
def test_large_numbers_are_no_mask(elements):
    assert statistics(np.array(elements, "float16")).sentinels is None


def test_an_axis_that_was_seen_whole_stays_whole_when_it_grows():
    view = {"mode": "heatmap", "axes": [1, 2], "start": [1, 0, 0], "counts": [9, 4]}
    shown = preview(np.zeros((2, 32, 32)), slicing=view | {"shape": [2, 9, 9]})
    assert shown.content["picture"]["slicing"]["counts"] == (32, 4)


def test_an_opened_piece_follows_the_inputs_of_the_whole():
    page = Page(relay.abs(relay.negative(relay.var("x", shape=()))), inputs={"x": 2.0})
    piece = page.ask("open", outputs=[1], inputs=[0], code="")["piece"]
    for x in 5.0, 7.0:
        page.handler.use(page.handler.evaluation.with_inputs({"x": x}))
        assert page.ask("preview", piece=piece, row=0)["exact"] == [str(x)]


def test_a_missing_data_file_is_named(tmp_path):
    onnx.save(small_cnn(), tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    (tmp_path / "m.data").unlink()
    with pytest.warns(UserWarning, match="cannot run"):
        (note,) = Page(tmp_path / "m.onnx").scene.notes
    assert "no data" in note and "m.data" in note and str(tmp_path) not in note


def test_a_fused_node_does_not_split_the_scope_around_it():
    model = parse_model("g (float x) => (y) { a = Abs(x) b = Exp(a) c = Sin(b) y = Cos(c) }")
    for node, name in zip(model.graph.node, ["/e/0/A", "Fused_0", "/e/1/S", "C"], strict=True):
        node.name = name
    subject = Page(model).scene.subjects[0]
    fused, last = (subject.groups.of[subject.exprs[id_]] for id_ in (1, 3))
    assert (subject.groups.listed[fused]["label"], last) == ("e", -1)
