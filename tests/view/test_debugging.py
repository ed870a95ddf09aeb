"""What the page is told about traces and comparisons."""

import gzip
import json
import threading

import numpy as np
import pytest
from onnx import save as save_onnx
from typer.testing import CliRunner

import irviz
from irviz import relay
from irviz.cli import app
from irviz.runtime import CancelledError
from irviz.view.payload import encode_scene
from irviz.view.requests.comparisons import check_trace
from irviz.view.requests.request import Request
from irviz.view.scene import make_scene
from tests.view.debugged import add_identity, buggy_trace, cnn, with_sigmoid
from tests.view.models import image, reference
from tests.view.test_handler import Page

FEED = {"image": image()}


def payload(item):
    return json.loads(gzip.decompress(encode_scene(make_scene(item))))


@pytest.fixture(scope="module")
def comparison():
    return irviz.compare(cnn(), with_sigmoid(), FEED)


def test_a_trace_sends_each_version_once_and_opens_on_its_failure():
    content = payload(buggy_trace())
    steps = content["trace"]["steps"]
    assert [(step["before"], step["after"]) for step in steps] == [(0, 1), (1, 2), (2, 2)]
    assert len(content["graphs"]) == 3
    assert steps[0]["counts"]["added"] == 1
    assert steps[1]["counts"] == {"added": 0, "removed": 0, "changed": 1, "retyped": 0}
    assert [step["error"] for step in steps] == ["", "", "ValueError: <b>no layout</b> fits"]
    assert content["trace"]["open"] == 2


def test_a_trace_of_no_pass_shows_its_input(tmp_path):
    trace = irviz.trace(cnn(), [])
    assert payload(trace)["trace"] == {"steps": [], "open": None}
    irviz.save(trace, tmp_path / "page.html", inputs=FEED)


def test_an_ill_typed_step_is_shown_checked_and_saved(tmp_path):
    x, feed = relay.var("x", shape=(2, 3)), {"x": np.ones((2, 3))}
    broken = irviz.IRModule.from_expr(relay.exp(relay.sum(x, axis=5)))
    trace = irviz.trace(relay.exp(relay.sum(x, axis=1)), [lambda mod: broken])
    assert "axis 5" in payload(trace)["trace"]["steps"][0]["error"]
    first = Page(trace, inputs=feed).ask("check")["first"]
    assert first["row"] == 0
    assert "axis 5" in first["reason"]
    irviz.save(trace, tmp_path / "page.html", inputs=feed)


def test_the_selection_is_in_the_version_on_screen():
    widget = irviz.show(buggy_trace())
    widget.selection = ["squashed"]
    assert (widget.step, widget.selection) == (2, [4])
    widget.set_state({"step": None})
    widget.selection = ["squashed"]
    assert widget.selection == [3]


def test_a_check_names_the_pass_and_follows_the_inputs():
    page = Page(buggy_trace())
    assert page.ask("check")["code"] == "no-inputs"
    for feed in (FEED, {"image": image(seed=2)}):
        page.handler.use(page.handler.evaluation.with_inputs(feed))
        found = page.ask("check")
        assert (found["step"], found["graph"]) == (1, 2)
        assert (found["first"]["pass"], found["first"]["row"]) == ("wrong_activation", 4)
        gap = reference(with_sigmoid(), feed, "squashed") - reference(cnn(), feed, "squashed")
        (pair,) = (pair for pair in found["pairs"] if pair["id"] == 4)
        assert pair["made"]["absolute"] == pytest.approx(np.abs(gap).max(), rel=1e-5)


def test_a_check_of_sound_passes_finds_nothing_and_can_be_cancelled():
    page, cancelled = Page(irviz.trace(cnn(), [add_identity]), inputs=FEED), threading.Event()
    cancelled.set()
    with pytest.raises(CancelledError):
        check_trace(Request({}, page.handler, page.handler.evaluation, cancelled))
    assert page.ask("check")["first"] is None
    assert page.ask("reproducer", path="unused")["code"] == "no-value"


def test_a_comparison_tells_made_from_inherited(comparison):
    verdict = payload(comparison)["verdict"]
    pairs = {pair["reference"]: pair for pair in verdict["pairs"]}
    assert verdict["first"]["row"] == pairs["squashed"]["id"] == 3
    assert [name for name, pair in pairs.items() if not pair["made"]["agrees"]] == ["squashed"]
    old, new = (reference(model, FEED, "logits") for model in (cnn(), with_sigmoid()))
    relative = np.linalg.norm(new - old) / np.linalg.norm(old)
    assert pairs["logits"]["total"]["relative"] == pytest.approx(relative, rel=1e-4)


def test_a_pair_previews_both_sides_and_their_difference(comparison):
    page = Page(comparison)
    old, new = (reference(model, FEED, "logits") for model in (cnn(), with_sigmoid()))
    for tensor, expected in {"reference": old, "own": new, "total": new - old}.items():
        shown = page.ask("pair", row=page.id_of("logits"), tensor=tensor)["exact"]
        np.testing.assert_allclose(np.array(shown, float), expected[0], atol=1e-5)
    made = page.ask("pair", row=page.id_of("logits"), tensor="made")["exact"]
    np.testing.assert_allclose(np.array(made, float), 0, atol=1e-6)
    assert page.ask("pair", row=0, tensor="other")["code"] == "malformed"


@pytest.mark.parametrize(
    ("theirs", "ours", "gap"),
    [
        (np.uint8([200, 3]), np.uint8([1, 5]), [-199, 2]),
        (np.int64([2**60, -5]), np.int64([2**60 + 1, 4]), [1, 9]),
        (np.float32([-np.inf, np.nan, 1]), np.float32([-np.inf, np.nan, 3]), [0, 0, 2]),
    ],
)
def test_a_difference_neither_wraps_nor_rounds_nor_trips_on_a_mask(theirs, ours, gap):
    x = relay.var("x", shape=ours.shape, dtype=ours.dtype.name)
    page = Page(irviz.compare({0: theirs}, relay.copy(x), {"x": ours}))
    assert [*map(float, page.ask("pair", row=0, tensor="total")["exact"])] == gap


def test_shapes_that_differ_have_no_measure_and_still_save(tmp_path):
    x = relay.var("x", shape=(2, 3))
    comparison = irviz.compare(relay.sum(x, axis=0), relay.sum(x, axis=1), {"x": np.ones((2, 3))})
    assert payload(comparison)["verdict"]["pairs"][0]["made"]["relative"] is None
    irviz.save(comparison, tmp_path / "page.html")
    assert "The shapes differ: f32[2] against f32[3]" in (tmp_path / "page.html").read_text()


def test_a_comparison_keeps_its_inputs(comparison):
    widget = irviz.show(comparison)
    np.testing.assert_array_equal(widget.inputs["image"], FEED["image"])
    with pytest.raises(irviz.IRVizError, match="compare again"):
        widget.inputs["image"] = image(seed=2)
    with pytest.raises(irviz.IRVizError, match="compare again"):
        irviz.show(comparison, inputs=FEED)


def test_a_reproducer_asks_before_it_replaces_files(comparison, tmp_path):
    page = Page(comparison)
    (tmp_path / "repro.py").write_text("mine")
    assert "repro.py" in page.ask("reproducer", path=str(tmp_path), overwrite=True)["error"]
    assert (tmp_path / "repro.py").read_text() == "mine"
    (tmp_path / "repro.py").unlink()
    assert "script" in page.ask("reproducer", path=str(tmp_path))
    assert page.ask("reproducer", path=str(tmp_path))["code"] == "exists"
    page.ask("reproducer", path=str(tmp_path), overwrite=True)
    assert "Sigmoid" in str(irviz.load(tmp_path / "after.onnx"))


def test_the_command_line_writes_a_comparisons_page(tmp_path):
    old, new, page = (str(tmp_path / name) for name in ("old.onnx", "new.onnx", "page.html"))
    save_onnx(cnn(), old)
    save_onnx(with_sigmoid(), new)
    result = CliRunner().invoke(app, ["compare", old, new, "--html", page])
    assert result.exit_code == 1
    assert '"tensor":"total","row":3' in (tmp_path / "page.html").read_text()
