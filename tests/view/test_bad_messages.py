"""Whatever the page sends, it gets an answer that Jupyter can carry, and not too many."""

import queue
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jupyter_client.session import json_packer

import irviz
from irviz import relay
from irviz.view import requests
from irviz.view.handler import RequestHandler
from irviz.view.scene import make_scene

X = relay.var("x", shape=("n", 3))
MODULE = irviz.IRModule.from_expr(relay.exp(-X))
FEED = {"x": np.ones((2, 3), "float32")}

WORDS = ["", "n", "x", "own", "line", "heatmap", "tiles", "rgb", "\ud800", "gone/\0.onnx"]
KEYS = [
    "row", "graph", "path", "slicing", "resolution", "outputs", "inputs", "dims", "seed", "code",
    "tensor", "mode", "axes", "start", "counts", "n",
]  # fmt: skip
SCALARS = st.sampled_from([None, True, -1, 0, 1, 2, 0.5, 10**12, 2**70, *WORDS])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
)
GOOD = {"row": 0, "outputs": [0], "code": "mod", "tensor": "own"}


def answer_to(message, source=MODULE):
    sent = queue.Queue()
    handler = RequestHandler(make_scene(source), lambda reply, _: sent.put(reply), inputs=FEED)
    handler.handle(message)
    while (reply := sent.get(timeout=60))["type"] not in ("reply", "error"):
        pass
    handler.close()
    json_packer(reply).decode()
    return reply


@settings(max_examples=200)
@given(
    st.sampled_from(sorted({*requests.IMMEDIATE, *requests.BACKGROUND})),
    st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2),
)
def test_any_request_is_answered_in_our_own_words(kind, fields):
    reply = answer_to({"type": kind, "id": "7", **GOOD, **fields})
    assert reply["id"] == "7"
    assert "Error: " not in reply.get("error", "")


@pytest.mark.parametrize("id_", ["\ud800", float("nan"), {"a": 1}])
def test_an_id_that_cannot_be_sent_back_is_left_out(id_):
    reply = answer_to({"type": "inputs", "id": id_})
    assert (reply["id"], reply["code"]) == (None, "malformed")


def test_a_request_that_is_interrupted_is_answered(monkeypatch):
    def interrupted(request):
        raise KeyboardInterrupt

    monkeypatch.setitem(requests.IMMEDIATE, "extract", interrupted)
    assert "interrupted" in answer_to({"type": "extract", "id": "7"})["error"]


@pytest.mark.parametrize(
    "state", [{"selection": [99]}, {"selection": 1}, {"step": 5}, {"step": "0"}, {"height": "tall"}]
)
def test_a_malformed_change_of_state_is_refused_and_undone(state, monkeypatch):
    widget, sent = irviz.show(irviz.trace(MODULE, [relay.transform.InferType()])), []
    widget.selection = [1]
    monkeypatch.setattr(widget, "_send", lambda message, buffers=None: sent.append(message))
    widget.set_state(state)
    assert sent[-2]["content"]["code"] == "malformed"
    assert sent[-1]["state"] == {"selection": [1], "cuts": [], "step": 0, "height": 680}


def test_a_loop_over_the_inputs_stays_far_below_jupyters_message_rate(monkeypatch):
    widget, sent = irviz.show(MODULE, inputs=FEED), queue.Queue()
    monkeypatch.setattr(widget, "send", lambda *_: sent.put(widget.inputs["x"][0, 0]))
    start = time.monotonic()
    for number in range(1000):
        widget.inputs["x"] = np.full((2, 3), number, "float32")
    assert sent.qsize() <= 1 + 10 * (time.monotonic() - start)
    while sent.get(timeout=60) != 999:  # The page must hear of the last one.
        pass
