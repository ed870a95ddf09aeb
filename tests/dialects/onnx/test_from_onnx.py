import numpy as np
import onnx
import pytest

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from irviz.ir import Call, post_order
from irviz.ir.errors import InputError, UnsupportedError
from tests.support.models import minilm_feed, model_path
from tests.support.onnx_cases import LIGHT_MODELS
from tests.support.onnx_models import parse_model, run_onnxruntime, with_seeded_weights
from tests.support.reference import DATA

NETWORKS = DATA / "relay" / "networks"


def calls(mod):
    return [node for node in post_order(mod["main"]) if isinstance(node, Call)]


def assert_is_relay(mod):
    assert [call.op.name for call in calls(mod) if call.op.name.startswith("onnx.")] == []


@pytest.mark.parametrize("is_frozen", [True, False])
def test_tiny_model_beside_tvms_import(is_frozen):
    theirs = irviz.load(NETWORKS / f"tiny_onnx{'.frozen' * is_frozen}.spans.relay")
    model = onnx.load(NETWORKS / "tiny.onnx")
    mod, params = relay.frontend.from_onnx(model, freeze_params=is_frozen)

    def interface(module):
        return [(param.name_hint, param.type_annotation) for param in module["main"].params]

    assert interface(mod) == interface(theirs)
    assert list(params) == [name for name, _ in interface(theirs)[1:]]
    assert [call.op for call in calls(mod)] == [call.op for call in calls(theirs)]
    named = {node.name for node in model.graph.node} - {""}
    for ours, expected in zip(calls(mod), calls(theirs), strict=True):
        assert ours.span.name == expected.span.name or expected.span.name not in named
    feed = {"input.1": np.random.default_rng(0).standard_normal((1, 1, 4, 4), np.float32)}
    np.testing.assert_allclose(irviz.run(mod, feed | params), run_onnxruntime(model, feed), 1e-5)


@pytest.mark.parametrize("is_static", [True, False])
def test_minilm_to_relay_and_back(is_static):
    feed = minilm_feed(batch=2, length=8)
    shape = {"input_ids": (2, 8)} if is_static else None
    mod, _ = relay.frontend.from_onnx(model_path("minilm"), shape)
    assert_is_relay(mod)
    assert irviz.types(mod)["last_hidden_state"].is_static == is_static
    expected = run_onnxruntime(model_path("minilm"), feed)
    np.testing.assert_allclose(run_onnxruntime(to_model(mod), feed), expected, 1e-3, 1e-4)


@pytest.mark.parametrize("path", LIGHT_MODELS, ids=lambda path: path.stem)
def test_light_models_become_relay(path):
    mod, _ = relay.frontend.from_onnx(path)
    assert_is_relay(mod)
    (output,) = onnx.load(path).graph.output
    declared = tuple(dim.dim_value for dim in output.type.tensor_type.shape.dim)
    assert irviz.types(mod)[output.name].shape == declared


@pytest.mark.slow
@pytest.mark.parametrize("path", LIGHT_MODELS, ids=lambda path: path.stem)
def test_light_models_keep_their_values(path):
    model = with_seeded_weights(onnx.load(path))
    mod, _ = relay.frontend.from_onnx(model)
    (param,) = mod["main"].params
    shape = param.type_annotation.shape
    feed = {param.name_hint: np.random.default_rng(0).standard_normal(shape, np.float32)}
    expected = run_onnxruntime(model, feed)
    np.testing.assert_allclose(irviz.run(mod, feed), expected, 1e-3, 1e-6)
    np.testing.assert_allclose(run_onnxruntime(to_model(mod), feed), expected, 1e-3, 1e-6)


def test_each_output_of_a_node_keeps_its_name():
    model = parse_model("""g (float[N, 2] x) => (float[N, 1] y) {
        a, b = Split <axis = 1, num_outputs = 2> (x) y = Sub(a, b) }""")
    mod, _ = relay.frontend.from_onnx(model, {"x": (1, 2)})
    values = irviz.values(mod, {"x": np.float32([[5, 3]])})
    assert [values[name].item() for name in "aby"] == [5, 3, 2]


def test_ops_without_a_relay_form_are_named():
    model = parse_model(
        'g (float[2] x) => (float[2] y) { ["first"] a = my.Odd(x) y = my.Even(a) }',
        imports=', "my":1',
    )
    with pytest.raises(UnsupportedError, match=r"onnx.my.Even \(at y\); onnx.my.Odd \(at first\)"):
        relay.frontend.from_onnx(model)


def test_a_shape_for_no_input_is_refused():
    with pytest.raises(InputError, match=r"no input 'image': its inputs are input\.1"):
        relay.frontend.from_onnx(NETWORKS / "tiny.onnx", {"image": (1, 1, 4, 4)})


@pytest.mark.parametrize("condition", [True, False])
def test_an_if_becomes_relays(condition):
    model = parse_model("""g (float[2] x, bool[1] c) => (float[2] y) {
        y = If(c) <then_branch = a () => (r) { r = Neg(x) },
                   else_branch = b () => (r) { r = Abs(x) }> }""")
    mod, _ = relay.frontend.from_onnx(model)
    assert_is_relay(mod)
    (y,) = irviz.run(mod, {"x": np.float32([1, -2]), "c": np.array([condition])})
    assert y.tolist() == ([-1, 2] if condition else [1, 2])


def test_a_branch_that_is_never_taken_may_be_ill_typed():
    model = parse_model("""g (float[2] x) => (float[2] y) <bool c = {1}, float[3] w = {1, 2, 3}> {
        y = If(c) <then_branch = a () => (r) { r = Neg(x) },
                   else_branch = b () => (r) { r = Add(x, w) }> }""")
    assert [call.op.name for call in calls(relay.frontend.from_onnx(model)[0])] == ["negative"]


@pytest.mark.parametrize(("opset", "share"), [(None, 0.5), (11, 0.25)])
def test_opset_overrides_the_models(opset, share):
    model = parse_model("g (float[1, 2, 2] x) => (float[1, 2, 2] y) { y = Softmax(x) }", 13)
    mod, _ = relay.frontend.from_onnx(model, None, "float32", opset)
    assert (irviz.run(mod, {"x": np.zeros((1, 2, 2), "float32")})[0] == share).all()
