import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from irviz.ir import Call, post_order
from irviz.ir.errors import InputError, UnsupportedError
from tests.dialects.onnx.ops.one_node import OneNode
from tests.support.models import minilm_feed, model_path
from tests.support.onnx_cases import LIGHT_MODELS, node_cases
from tests.support.onnx_models import parse_model, run_onnxruntime, with_seeded_weights
from tests.support.onnx_values import as_value, assert_same_value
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


def with_deciding_inputs_stored(case):
    model, feed = onnx.ModelProto(), {}
    model.CopyFrom(case.model)
    for declared, value in zip(
        case.model.graph.input, as_value(list(case.data_sets[0][0])), strict=False
    ):
        if isinstance(value, np.ndarray) and value.ndim <= 1 and value.dtype.kind in "ib":
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
            model.graph.input.remove(declared)
        else:
            feed[declared.name] = value
    return model, feed


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_every_node_case_that_becomes_relay_saves_again(step):
    cases, saved = [case for case in node_cases() if "_expanded" not in case.name][::step], 0
    for case in cases:
        model, feed = with_deciding_inputs_stored(case)
        try:
            mod, _ = relay.frontend.from_onnx(model)
        except UnsupportedError:
            continue
        again = to_model(mod)
        onnx.checker.check_model(again, full_check=True)
        try:
            results = run_onnxruntime(again, feed)
        except Exception:  # It lacks some dtypes, and the newest opsets.
            results = ReferenceEvaluator(again).run(None, feed)
        expected = as_value(list(case.data_sets[0][1]))
        assert_same_value(results, expected, rtol=max(case.rtol, 2e-3), atol=max(case.atol, 1e-5))
        saved += 1
    assert saved > len(cases) * 2 / 3


BYTES = np.random.default_rng(0).integers(0, 256, (2, 4, 7, 6), np.uint8)
WINDOW = {"group": 2, "strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}


@pytest.mark.parametrize(
    "case",
    [
        OneNode("Elu", 8, np.array([-1, 2], "float32")),
        OneNode("Conv", 6, *(np.ones(n, "float32") for n in [(1, 1, 3), (2, 1, 2), 2])),
        OneNode("ConvInteger", 10, BYTES, BYTES[:, :2, :3, :2], np.array(9, "uint8"), **WINDOW),
        OneNode("ReduceMax", 20, np.zeros((2, 0), bool), np.array([1]), deciding=["x1"]),
    ],
    ids=str,
)
def test_it_saves_what_the_models_own_opset_could_not_say(case):
    model, feed = case.symbolic()
    again = to_model(relay.frontend.from_onnx(model)[0])
    onnx.checker.check_model(again, full_check=True)
    is_empty = case.node.op_type == "ReduceMax"
    expected = [np.zeros((2, 1), bool)] if is_empty else run_onnxruntime(model, feed)
    assert_same_value(run_onnxruntime(again, feed), expected, rtol=1e-6, atol=0)
