"""DOT and what Graphviz makes of it, read back through Graphviz itself."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.view.dot import MOST_BOXES
from tests.view.models import HOSTILE_NAME, image, small_cnn

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def graphviz():
    if shutil.which("dot") is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("these tests need Graphviz's `dot` on PATH: on Debian, `apt-get install graphviz`")


@pytest.fixture
def drawn(graphviz, tmp_path):
    """Saves as SVG. Gives each box's texts and outline by its title, and the edges' texts."""

    def draw(item, **options):
        irviz.save(item, tmp_path / "graph.svg", **options)
        groups = {"node": {}, "edge": {}}
        for group in ElementTree.parse(tmp_path / "graph.svg").iter(f"{SVG}g"):
            texts = [text.text.replace("\xa0", " ").strip() for text in group.iter(f"{SVG}text")]
            if group.get("class") in groups:
                outline = group.find(f"{SVG}path").get("stroke")
                key = group.find(f"{SVG}title").text
                groups[group.get("class")][key] = [text for text in texts if text], outline
        return groups["node"], groups["edge"]

    return draw


def box_with(boxes, text):
    (key,) = [key for key, (texts, _) in boxes.items() if text in texts]
    return key


def test_every_node_and_link_of_the_model_is_drawn(drawn):
    model = small_cnn()
    boxes, edges = drawn(model)
    makers = {node.output[0]: box_with(boxes, node.name) for node in model.graph.node}
    makers["image"] = box_with(boxes, "image")
    links = {
        f"{makers[name]}->{box_with(boxes, node.name)}"
        for node in model.graph.node
        for name in node.input
        if name in makers
    }
    links |= {f"{makers[out.name]}->{box_with(boxes, out.name)}" for out in model.graph.output}
    assert set(edges) == links
    assert len(boxes) == len(model.graph.node) + 3
    assert boxes[makers["stem"]][0] == ["%0", "onnx.Conv", "/stem/Conv", "stem.weight f32[8,3,3,3]"]
    assert edges[f"{makers['image']}->{makers['stem']}"][0] == ["f32[batch,3,32,32]"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        *((name, name) for name in (HOSTILE_NAME, "]", "]]>", "a\\N\\G\\l\\", '"; n0 -> n1 {')),
        *((name, name) for name in ("&amp; &#65;", "café 日本")),
        ("bell\a\nline", "bell\\x07\\nline"),
        ("a" * 20 + "b" * 20_000, "a" * 16 + "…" + "b" * 32),
    ],
    ids=range(9),
)
def test_names_are_drawn_as_text(drawn, name, shown):
    boxes, _ = drawn(small_cnn(last_name=name))
    assert boxes[box_with(boxes, "onnx.Log")][0] == ["%12", "onnx.Log", shown]


def test_a_diff_is_one_graph_with_marks_and_colours(drawn):
    x = relay.var("x", shape=(2, 3))
    before = relay.nn.relu(relay.exp(relay.abs(relay.nn.softmax(x, axis=1)))), relay.tanh(x)
    after = relay.nn.relu(relay.abs(relay.nn.softmax(x, axis=0))), relay.tanh(relay.negative(x))
    boxes, edges = drawn(irviz.diff(relay.Tuple(before), relay.Tuple(after)))
    keys = [box_with(boxes, op) for op in ("nn.softmax", "abs", "exp", "negative")]
    changed, kept, gone, new = keys
    assert [boxes[key][0][0] for key in keys] == ["~ %0", "%1", "\N{MINUS SIGN} %2", "+ %2"]
    assert boxes[changed][0][2:] == ["axis=0", "was axis=1"]
    assert len({boxes[key][1] for key in keys}) == 4
    assert edges[f"{kept}->{gone}"][1] == boxes[gone][1]
    assert edges[f"{kept}->{box_with(boxes, 'nn.relu')}"][1] == boxes[new][1]


def test_a_changed_weight_marks_its_user(drawn):
    x = relay.var("x", shape=(8,))
    before, after = (x * relay.const(np.full(8, value, "float32")) for value in (1, 2))
    boxes, _ = drawn(irviz.diff(before, after))
    assert boxes[box_with(boxes, "multiply")][0][0] == "~ %0"


def test_a_trace_is_drawn_as_the_diff_of_its_ends(drawn):
    x = relay.var("x", shape=())
    module = irviz.IRModule.from_expr(x + relay.exp(relay.const(0.0)))
    steps = [relay.transform.FoldConstant(), relay.transform.InferType()]
    boxes, _ = drawn(irviz.trace(module, steps))
    assert boxes[box_with(boxes, "exp")][0][0].startswith("\N{MINUS SIGN}")


def test_a_comparison_has_its_first_divergence_marked(drawn):
    modules = irviz.load(small_cnn()), irviz.load(small_cnn(axis=0))
    boxes, _ = drawn(irviz.compare(*modules, {"image": image()}))
    assert box_with(boxes, "first divergence") == box_with(boxes, "onnx.Softmax")


def test_branches_are_clusters(graphviz, tmp_path):
    x, flag = relay.var("x", shape=(2,)), relay.var("flag", shape=(), dtype="bool")
    irviz.save(relay.If(flag, relay.exp(x), relay.tanh(x)), tmp_path / "graph.dot")
    graph = json.loads(subprocess.check_output(["dot", "-Tdot_json", tmp_path / "graph.dot"]))
    objects = graph["objects"]
    inside = {
        o["label"]: [objects[i]["label"] for i in o["nodes"]] for o in objects if "nodes" in o
    }
    ((then,), (otherwise,)) = inside["then"], inside["else"]
    assert "<b>exp</b>" in then and "<b>tanh</b>" in otherwise


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_other_formats(graphviz, tmp_path, name, start):
    irviz.save(small_cnn(), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_without_graphviz_only_dot_is_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "old.svg").write_text("old")
    with pytest.raises(
        irviz.IRVizError, match=r"old\.svg: Graphviz's `dot` program is not on PATH"
    ):
        irviz.save(small_cnn(), tmp_path / "old.svg")
    assert (tmp_path / "old.svg").read_text() == "old"
    irviz.save(small_cnn(), tmp_path / "graph.dot")
    assert (tmp_path / "graph.dot").read_text("utf-8").startswith("digraph")


def test_a_graph_too_large_for_graphviz_is_refused(tmp_path):
    chain = relay.var("x", shape=(2,))
    for _ in range(MOST_BOXES):
        chain = relay.exp(chain)
    with pytest.raises(irviz.IRVizError, match=r"1,502 boxes.*\.html"):
        irviz.save(chain, tmp_path / "graph.png")
    irviz.save(chain, tmp_path / "graph.dot")
    assert (tmp_path / "graph.dot").read_text("utf-8").count("<b>exp</b>") == MOST_BOXES


def test_a_picture_takes_an_overlay_and_a_highlight(drawn):
    boxes, _ = drawn(small_cnn(), overlay={"stem": 1.5, "active": 7}, highlight=["squashed"])
    assert box_with(boxes, "1.5") == box_with(boxes, "/stem/Conv")
    marked = ("/stem/Conv", "/stem/Relu", "/block/Tanh", "/block/Conv")
    assert len({boxes[box_with(boxes, name)][1] for name in marked}) == 4


def test_a_long_comparison_is_pictured_around_its_divergence(drawn):
    def chain(odd_one):
        body = relay.var("x", shape=(2,))
        for at in range(60):
            body = odd_one(body) if at == 30 else relay.negative(body)
        return body

    x = np.array([1, 2], "float32")
    boxes, _ = drawn(irviz.compare(chain(relay.sin), chain(relay.cos), {"x": x}))
    error = np.linalg.norm(np.cos(x) - np.sin(x)) / np.linalg.norm(np.sin(x))
    assert boxes[box_with(boxes, "cos")][0] == ["%30", "cos", f"{error:.3g}", "first divergence"]
    assert len(boxes) < 20
