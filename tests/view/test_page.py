"""What the HTML file holds. tests/browser/test_saved_page.py opens it."""

import base64
import json
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

import irviz
from irviz import relay
from irviz.cli import app
from tests.view.models import HOSTILE_NAME, image, reference, small_cnn


class Page(HTMLParser):
    def __init__(self, item, folder, **options):
        super().__init__()
        self.tags, self.texts = [], {}
        irviz.save(item, folder / "page.html", **options)
        self.feed((folder / "page.html").read_text("utf-8"))
        self.replies = json.loads(self.texts["recording"])["replies"]

    def handle_starttag(self, tag, attributes):
        self.tags.append(dict(attributes).get("id", tag))

    def handle_data(self, text):
        if self.tags:
            self.texts.setdefault(self.tags[-1], text)


def cells(reply):
    return np.frombuffer(base64.b64decode(reply["buffers"][0]), "<f4")


def test_inputs_alone_save_the_outputs(tmp_path):
    feed = {"image": image()}
    scores, broken = Page(small_cnn(), tmp_path, inputs=feed).replies
    assert not scores["content"]["sampled"]
    for reply, name in ((scores, "scores"), (broken, "broken")):
        expected = reference(small_cnn(), feed, name).ravel()
        np.testing.assert_allclose(cells(reply)[:20], expected, rtol=1e-3, atol=1e-4)


def test_previews_alone_use_samples_and_say_so(tmp_path):
    (reply,) = Page(small_cnn(), tmp_path, previews=["active", "%1", 1]).replies
    assert reply["request"]["row"] == 1 and reply["content"]["sampled"]


def test_a_weight_is_saved_only_if_asked_for(tmp_path):
    assert Page(small_cnn(), tmp_path).replies == []
    (reply,) = Page(small_cnn(), tmp_path, previews=["head.weight"]).replies
    weight = onnx.numpy_helper.to_array(small_cnn().graph.initializer[2])
    np.testing.assert_array_equal(cells(reply), weight.ravel())


def test_a_diff_saves_both_versions_of_a_value(tmp_path):
    models, feed = [small_cnn(), small_cnn(axis=0)], {"image": image()}
    diff = irviz.diff(*map(irviz.load, models))
    replies = Page(diff, tmp_path, inputs=feed, previews=["scores"]).replies
    assert sorted(reply["request"]["graph"] for reply in replies) == [0, 1]
    for reply in replies:
        expected = reference(models[reply["request"]["graph"]], feed, "scores").ravel()
        np.testing.assert_allclose(cells(reply)[:20], expected, rtol=1e-3)


def test_no_name_or_value_becomes_markup(tmp_path):
    path = tmp_path / "<img src=x>&amp;.onnx"
    onnx.save(small_cnn(last_name=HOSTILE_NAME), path)
    named = Page(path, tmp_path)
    assert named.texts["title"] == f"{path.name} · irviz"

    text = HOSTILE_NAME + "<!--<script>"
    node = onnx.helper.make_node("Constant", [], ["text"], value_string=text)
    valued = Page(node, tmp_path, previews=["text"])
    assert text in valued.replies[0]["content"]["exact"][0].replace('\\"', '"')
    plain = Page(relay.var("x", shape=()), tmp_path)
    assert named.tags == valued.tags == plain.tags


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"previews": ["nowhere"]}, "nowhere"),
        ({"previews": "scores"}, r"such as \['scores'\]"),
        ({"inputs": {"image": np.zeros(3, "float32")}}, "image"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_old_file(tmp_path, options, message):
    (tmp_path / "page.html").write_text("old")
    with pytest.raises(irviz.IRVizError, match=message):
        irviz.save(small_cnn(), tmp_path / "page.html", **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_command_line_takes_inputs_previews_and_a_file_without_main(tmp_path):
    (tmp_path / "lib.relay").write_text(
        "def @outer(%x: float32) { %0 = @inner(%x); negative(%0) }\n"
        "def @inner(%y: float32) { multiply(%y, %y) }"
    )
    np.savez(tmp_path / "feed.npz", x=np.float32(3))
    model, feed, page = (str(tmp_path / name) for name in ("lib.relay", "feed.npz", "page.html"))
    arguments = ["view", model, "-o", page, "--no-open"]
    assert CliRunner().invoke(app, [*arguments, "--inputs", feed, "--previews", "0"]).exit_code == 0
    content = (tmp_path / "page.html").read_text()
    assert "<title>lib.relay" in content and '"exact":["9.0"]' in content
    assert CliRunner().invoke(app, [*arguments, "--function", "inner"]).exit_code == 0


def test_pages_name_their_files(tmp_path):
    paths = [tmp_path / "a.relay", tmp_path / "b.relay"]
    for path, op in zip(paths, (relay.exp, relay.sin), strict=True):
        irviz.save(op(relay.var("x", shape=())), path)
    for item, title in [
        (irviz.diff(*map(irviz.load, paths)), "Diff of a.relay and b.relay"),
        (irviz.compare(*paths), "Comparison of b.relay with a.relay"),
    ]:
        irviz.save(item, tmp_path / "page.html")
        assert f"<title>{title} " in (tmp_path / "page.html").read_text()
