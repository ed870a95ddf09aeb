import gzip
import json
import queue
import threading

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from onnx.helper import make_tensor_value_info

import irviz
from irviz import relay
from irviz.view import requests
from irviz.view.handler import RequestHandler
from irviz.view.messages import Reply
from irviz.view.scene import make_scene
from tests.view.models import image, reference, small_cnn

MODEL = small_cnn()
FEED = {"image": image()}


class Page:
    """The other end of a handler."""

    def __init__(self, source=MODEL, **options):
        self.received = queue.Queue()
        self.scene = make_scene(source)
        self.handler = RequestHandler(self.scene, self.receive, **options)
        self.id_of = self.scene.subjects[-1].id_of

    def receive(self, message, buffers):
        self.received.put((json.loads(json.dumps(message, allow_nan=False)), buffers))

    def ask(self, kind, piece=None, **fields):
        message = {"type": kind, "id": "1", **fields}
        wrapped = {"type": "piece", "piece": piece, "message": message}
        self.handler.handle(message if piece is None else wrapped)
        while True:
            answer, self.buffers = self.received.get(timeout=120)
            answer = answer.get("message", answer)
            if answer["type"] in ("reply", "error"):
                return answer.get("content", answer)


def test_a_preview_has_onnx_runtimes_numbers():
    page = Page(inputs=FEED)
    view = {"mode": "heatmap", "axes": [2, 3], "start": [0, 5, 0, 0], "counts": [32, 32]}
    content = page.ask("preview", row=page.id_of("residual"), slicing=view)
    expected = reference(MODEL, FEED, "residual")
    picture = np.frombuffer(page.buffers[0], np.float32).reshape(32, 32)
    np.testing.assert_allclose(picture, expected[0, 5], atol=1e-5)
    assert content["statistics"]["mean"] == pytest.approx(expected.mean(), abs=1e-5)
    assert not content["sampled"]


def test_weights_need_no_inputs_but_results_do():
    page = Page()
    assert page.ask("preview", row=page.id_of("head.weight"))["shape"] == [8, 20]
    assert page.ask("preview", row=page.id_of("logits"))["code"] == "no-inputs"


def test_an_initializer_that_is_an_input_can_be_fed():
    model = small_cnn()
    model.graph.input.append(make_tensor_value_info("head.weight", TensorProto.FLOAT, [8, 20]))
    feed = FEED | {"head.weight": np.full((8, 20), 2, np.float32)}
    page = Page(model, inputs=feed)
    assert page.ask("preview", row=page.id_of("head.weight"))["statistics"]["mean"] == 2
    mean = page.ask("preview", row=page.id_of("logits"))["statistics"]["mean"]
    assert mean == pytest.approx(reference(model, feed, "logits").mean(), rel=1e-4)


def test_samples_take_the_sizes_asked_and_are_marked():
    page = Page()
    page.ask("sample", dims={"batch": 3}, seed=4)
    content = page.ask("preview", row=page.id_of("logits"))
    assert (content["shape"], content["sampled"]) == ([3, 20], True)
    assert page.ask("inputs") == {
        "inputs": [
            {
                "name": "image",
                "type": "f32[batch,3,32,32]",
                "given": "f32[3,3,32,32]",
                "sampled": True,
            }
        ],
        "dims": {"batch": 3},
        "seed": 4,
    }
    assert page.ask("cost")["flops"][page.id_of("logits")] == 2 * 3 * 8 * 20


def test_ranges_count_the_nans_where_they_are():
    page = Page(inputs=FEED)
    content = page.ask("ranges")
    expected = np.isnan(reference(MODEL, FEED, "broken")).sum()
    assert content["nans"][page.id_of("broken")] == expected > 0
    assert content["nans"][page.id_of("logits")] == 0
    greatest = reference(MODEL, FEED, "stem").max()
    assert content["high"][page.id_of("stem")] == pytest.approx(greatest, abs=1e-5)


def test_a_failed_node_leaves_the_others_their_values():
    indices = relay.var("indices", shape=(2,), dtype="int64")
    doubled = indices + indices
    taken = relay.take(relay.const(np.zeros(3, np.float32)), doubled, axis=0, mode="fast")
    page = Page(taken, inputs={"indices": [0, 2]})
    assert "%1" in page.ask("preview", row=1)["error"]
    assert page.ask("preview", row=0)["exact"] == ["0", "4"]


def test_an_item_of_a_tuple_is_chosen_by_its_path():
    x = relay.var("x", shape=(4,), dtype="int64")
    page = Page(relay.split(x, 2).astuple(), inputs={"x": [1, 2, 3, 4]})
    content = page.ask("preview", row=0, path=[1])
    assert (content["items"], content["exact"]) == ([[1, 2]], ["3", "4"])


def test_extract_has_finished_when_handle_returns():
    made = []
    page = Page(on_extracted=made.append)
    cut = {"outputs": [page.id_of("residual")], "inputs": [page.id_of("active")]}
    page.handler.handle({"type": "extract", "id": "1", **cut})
    (result,) = irviz.run(made[0], {"active": reference(MODEL, FEED, "active")})
    np.testing.assert_allclose(result, reference(MODEL, FEED, "residual"), atol=1e-5)


def test_a_saved_piece_runs_elsewhere_on_its_captured_inputs(tmp_path):
    page, path = Page(inputs=FEED), tmp_path / "pièce.onnx"
    cut = {"outputs": [page.id_of("residual")], "inputs": [page.id_of("active")]}
    files = page.ask("save", path=str(path), **cut)["files"]
    (result,) = onnxruntime.InferenceSession(files[0]).run(None, dict(np.load(files[1])))
    np.testing.assert_allclose(result, reference(MODEL, FEED, "residual"), atol=1e-5)

    path.write_bytes(b"mine")
    assert page.ask("save", path=str(path), **cut)["code"] == "exists"
    assert path.read_bytes() == b"mine"
    page.ask("save", path=str(path), overwrite=True, **cut)
    assert path.read_bytes() != b"mine"


def test_an_opened_piece_has_the_values_of_the_whole():
    page = Page(inputs=FEED)
    cut = {"outputs": [page.id_of("residual")], "inputs": [page.id_of("active")]}
    piece = page.ask("open", code="mod", **cut)["piece"]
    (graph,) = json.loads(gzip.decompress(page.buffers[0]))["graphs"]
    mean = page.ask("preview", piece=piece, row=graph["outputs"][0])["statistics"]["mean"]
    assert mean == pytest.approx(reference(MODEL, FEED, "residual").mean(), abs=1e-5)
    page.handler.handle({"type": "close", "piece": piece})
    assert page.ask("preview", piece=piece, row=0)["code"] == "malformed"


def test_both_sides_of_a_diff_have_values():
    other = small_cnn(axis=0)
    page = Page(irviz.diff(irviz.load(MODEL), irviz.load(other)), inputs=FEED)
    for graph, model in enumerate([MODEL, other]):
        found = page.ask("preview", graph=graph, row=page.id_of("scores"))["statistics"]
        assert found["mean"] == pytest.approx(reference(model, FEED, "scores").mean())


def test_work_runs_off_the_calling_thread_and_a_cancelled_request_gets_no_reply(monkeypatch):
    started, threads = threading.Event(), []

    def wait_for_cancel(request):
        threads.append(threading.current_thread())
        started.set()
        assert request.cancelled.wait(60)
        return Reply({})

    monkeypatch.setitem(requests.BACKGROUND, "ranges", wait_for_cancel)
    page = Page()
    page.handler.handle({"type": "ranges", "id": "slow"})
    assert started.wait(60)
    page.handler.handle({"type": "cancel", "id": "slow"})
    page.handler.close()
    threads[0].join(60)
    assert not threads[0].is_alive()
    assert [message["type"] for message, _ in page.received.queue] == ["progress"]


@pytest.mark.parametrize(
    "message",
    [
        None,
        [],
        {},
        {"type": ["preview"], "id": "1"},
        {"type": "dance", "id": "1"},
        {"type": "preview", "row": 0},
        {"type": "preview", "id": "1", "row": "0"},
        {"type": "preview", "id": "1", "row": 10**6},
        {"type": "preview", "id": "1", "row": 0, "graph": 1},
        {"type": "extract", "id": "1", "outputs": 3},
        {"type": "sample", "id": "1", "dims": [1]},
        {"type": "save", "id": "1", "outputs": [0]},
    ],
)
def test_a_malformed_message_gets_an_error_reply(message):
    page = Page()
    page.handler.handle(message)
    while (answer := page.received.get(timeout=60)[0])["type"] == "progress":
        pass
    assert (answer["type"], answer["code"]) == ("error", "malformed")


def test_a_dimension_without_a_name_can_be_sized():
    page = Page(relay.exp(relay.var("x", shape=(relay.Any(), 3, relay.Any()))))
    assert list(page.ask("inputs")["dims"]) == ["x[0]", "x[2]"]
    page.ask("sample", dims={"x[0]": 5, "x[2]": 7})
    assert page.ask("preview", row=0)["shape"] == [5, 3, 7]
    assert page.ask("inputs")["dims"] == {"x[0]": 5, "x[2]": 7}


def test_the_sizes_that_were_not_edited_follow_the_one_that_was():
    a, b, c = (relay.var(name, shape=(2, irviz.te.var(name))) for name in "nkm")
    page = Page(relay.concatenate([a, b], axis=1) + c)
    for edit in ({"n": 3}, {"k": 4}):
        page.ask("sample", dims=page.ask("inputs")["dims"] | edit)
    assert page.ask("inputs")["dims"] == {"n": 3, "k": 4, "m": 7}


def test_the_first_preview_has_the_rest_compiled(monkeypatch):
    started = queue.Queue()
    monkeypatch.setattr(
        irviz.runtime.Values, "compile_ahead", lambda _, cancel: started.put(cancel)
    )
    page = Page(inputs=FEED)
    page.ask("preview", row=page.id_of("residual"))
    assert not started.get(timeout=60).is_set()
    page.ask("preview", row=page.id_of("logits"))
    assert started.empty()
