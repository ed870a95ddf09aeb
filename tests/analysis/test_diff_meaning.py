import numpy as np
import onnx
import onnxruntime
import pytest

import irviz


def model(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {text}')


def diff(*models):
    return irviz.diff(*map(irviz.load, models))


@pytest.mark.parametrize(
    ("shape", "node", "opsets", "differs"),
    [
        ((2, 3, 4), "Softmax(x)", (11, 13), True),
        ((2, 3, 4), "LogSoftmax<axis=1>(x)", (12, 18), True),
        ((2, 3, 4), "Softmax<axis=2>(x)", (11, 13), False),
        ((2, 3, 4), "Softmax<axis=-1>(x)", (13, 11), False),
        ((2, 3), "Softmax(x)", (11, 13), False),
        ((2, 3, 4), "Softmax<axis=1>(x)", (13, 21), False),
        ((2, 3), "Relu(x)", (7, 21), False),
        ((2, 3), "Cast<to=10>(x)", (9, 21), False),
    ],
)
def test_an_opset_is_a_change_just_when_the_result_changes(shape, node, opsets, differs):
    models = [model(f"(float{list(shape)} x) => (y) {{ y = {node} }}", each) for each in opsets]
    feed = {"x": np.random.default_rng(0).standard_normal(shape, np.float32)}
    sessions = [onnxruntime.InferenceSession(each.SerializeToString()) for each in models]
    assert np.allclose(*(session.run(None, feed)[0] for session in sessions)) != differs
    assert diff(*models).changed == [(0, 0)] * differs


BASE = "(float[4] x, float[4] z) => (a, b) { a = Relu(x) b = Tanh(x) }"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "(float[4] x, float[4] z) => (b, a) { b = Relu(x) a = Tanh(x) }",
            ["the output 'a' is now what 'b' was", "the output 'b' is now what 'a' was"],
        ),
        (
            BASE.replace("(a, b)", "(b, a)"),
            ["the output 'a' moved from place 0 to 1", "the output 'b' moved from place 1 to 0"],
        ),
        (
            "(float[4] x, float[4] z) => (a, b) { b = Relu(x) a = Tanh(x) }",
            ["the output 'a' is now what 'b' was", "the output 'b' is now what 'a' was"],
        ),
        (BASE.replace("(a, b)", "(b)"), ["the output 'a' is gone"]),
        (BASE.replace("(a, b)", "(a, b, x)"), ["the output 'x' is new"]),
        (BASE.replace(", float[4] z", ""), ["the input 'z' is gone"]),
        (BASE.replace("z)", "z, int64 k)"), ["the input 'k' is new"]),
        (
            BASE.replace(", float[4] z", "").replace("{", "<float[4] z = {1,2,3,4}> {"),
            ["the input 'z' is gone"],
        ),
        ("(float[4] p, float[4] q) => (c, d) { c = Relu(p) d = Tanh(p) }", []),
    ],
)
def test_a_change_of_interface_is_told(text, expected):
    found = diff(model(BASE), model(text))
    assert found.interface == expected
    assert bool(found) == bool(expected)
    assert all(line in str(found) for line in expected)


@pytest.mark.filterwarnings("ignore:.*has no data")
@pytest.mark.parametrize("lost", ["a", "ab"])
def test_absent_weights_are_neither_the_same_nor_changed(tmp_path, lost):
    for name in "ab":
        proto = model("(float[512] x) => (y) { y = Add(x, w) }")
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(512, "float32"), "w"))
        onnx.save(proto, tmp_path / f"{name}.onnx", save_as_external_data=True, location=name)
        if name in lost:
            (tmp_path / name).unlink()
    found = diff(tmp_path / "a.onnx", tmp_path / "b.onnx")
    assert (bool(found), found.is_certain, found.summary) == (True, False, "1 unchecked")
    assert "'w' has no data" in str(found)
    assert not irviz.diff(found.before, irviz.make_static(found.before))
