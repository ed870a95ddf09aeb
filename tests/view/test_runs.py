"""The values of nodes in loops and functions, run by run."""

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.view import runs
from tests.support.onnx_models import parse_model
from tests.view.debugged import doubling_loop
from tests.view.test_debugging import payload
from tests.view.test_handler import Page

FEED = {"x": np.array([1, 3], "float32")}
TWO_CALLS = """#[version = "0.0.5"]
    def @f(%a: float32) { %0 = sqrt(%a); subtract(%0, 3f) }
    def @main(%x: float32) { %0 = @f(%x); %1 = @f(%0); %2 = @f(%x); add(%1, %2) }"""


def numbers(content):
    return [float(text) for text in content["exact"]]


@pytest.mark.parametrize("kept_bytes", [8, 2**20])
def test_a_node_and_a_parameter_of_a_loop_have_a_value_for_each_trip(monkeypatch, kept_bytes):
    monkeypatch.setattr(runs, "_KEPT_BYTES", kept_bytes)
    page = Page(doubling_loop(1000), inputs=FEED)
    assert page.ask("preview", row=page.id_of("twice"))["run"]["at"]["trips"] == [5]
    for name, factor in {"twice": 2, "v": 1}.items():
        for trip in (3, 0, 5):
            content = page.ask("preview", row=page.id_of(name), run=trip)
            assert numbers(content) == list(FEED["x"] * factor * 2**trip)
            assert (content["run"]["count"], content["run"]["at"]["trips"]) == (6, [trip])


def test_nested_loops_count_their_trips_outermost_first():
    model = parse_model("""g (float x) => (float y) <int64 n = {3}> {
      y = Loop(n, "", x) <body = outer (int64 i, bool go, float v) => (on, w) {
        on = Identity(go)
        w = Loop(i, "", v) <body = inner (int64 j, bool go2, float s) => (on2, t) {
          on2 = Identity(go2)
          t = Add(s, s) }> }> }""")
    page = Page(model, inputs={"x": 1.0})
    seen = [page.ask("preview", row=page.id_of("t"), run=run) for run in range(3)]
    assert [each["run"]["at"]["trips"] for each in seen] == [[1, 0], [2, 0], [2, 1]]
    assert [numbers(each) for each in seen] == [[2], [4], [8]]


def test_a_finding_opens_on_the_call_that_made_it():
    finding = irviz.find_nan(relay.parse(TWO_CALLS), {"x": 4.0})
    found, page = payload(finding)["finding"], Page(finding)
    content = page.ask("preview", row=found["row"], at=found["at"])
    assert (content["exact"], content["run"]["count"]) == (["nan"], 3)
    page.handler.use(page.handler.evaluation.with_inputs({"x": 49.0}))
    assert numbers(page.ask("preview", row=found["row"], at=found["at"])) == [2]


@pytest.mark.parametrize("is_trace", [False, True])
def test_a_divergence_in_a_local_function_in_a_loop_has_both_sides_on_each_trip(is_trace):
    old, new = (irviz.load(doubling_loop(limit)) for limit in (1000, 20))
    if is_trace:
        page = Page(irviz.trace(old, [lambda mod: new]), inputs=FEED)
        first = page.ask("check")["first"]
    else:
        comparison = irviz.compare(old, new, FEED)
        page, first = Page(comparison), payload(comparison)["verdict"]["first"]
    assert str(page.scene.subjects[-1].exprs[first["row"]].op) == "onnx.Min"
    assert first["at"]["trips"] == [2]
    asked = {"row": first["row"], "at": first["at"]}
    assert numbers(page.ask("pair", tensor="reference", **asked)) == [8, 24]
    assert numbers(page.ask("pair", tensor="total", **asked)) == [0, -4]
    assert numbers(page.ask("pair", tensor="total", run=1, **asked)) == [0, 0]


def test_a_diff_marks_a_change_in_a_callee_and_names_one_of_meaning():
    old, new = (relay.parse(TWO_CALLS.replace("subtract", op)) for op in ("subtract", "divide"))
    content = payload(irviz.diff(old, new))
    ops = content["graphs"][1]["columns"]["op"]
    assert [ops[row] for _, row, state in content["pairs"] if state != "same"] == ["divide"]

    graph = "g (float[2, 3, 4] x) => (y) { y = Softmax <axis = 1> (x) }"
    content = payload(irviz.diff(*(irviz.load(parse_model(graph, opset)) for opset in (11, 13))))
    assert content["notes"] == ["%0 onnx.Softmax changes its meaning from opset 11 to 13"]
