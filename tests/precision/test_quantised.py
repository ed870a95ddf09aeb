"""Repairs of quantised models, held against what ONNX Runtime's quantisers make of the names."""

import copy

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import registry
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

import irviz
from irviz.dialects.onnx.mixing import lowering_to
from irviz.dialects.onnx.mixing.quantiser_habits import QUANTISED_BY_DEFAULT
from irviz.formats.onnx import to_model
from irviz.precision import RepairWarning
from tests.precision.models import relative
from tests.support.onnx_models import parse_model, run_onnxruntime

RNG = np.random.default_rng(0)
DENSE = """g (float[64, 32] x) => (float[64, 32] y) {
    [first] a = MatMul(x, w0) [act] r = Tanh(a) [second] b = MatMul(r, w1) [side] c = MatMul(r, w2)
    [sum] s = Add(b, c) [last] y = MatMul(s, w3) }"""
CNN = """g (float[8, 4, 8, 8] x) => (float[8, 16] y) {
    [stem] a = Conv<pads = [1, 1, 1, 1]>(x, w0) [act1] r = Relu(a)
    [pool] p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(r)
    [inner] b = Conv<pads = [1, 1, 1, 1]>(p, w1) [act2] t = Relu(b)
    [outer] c = Conv<pads = [1, 1, 1, 1]>(t, w2) [sum] s = Add(c, p) [act3] u = Relu(s)
    [flat] f = Flatten(u) [head] y = Gemm(f, w3) }"""
GEMMS = """g (float[64, 32] x) => (float[64, 32] y) <float[1] bias = {0.1}> {
    [first] a = Gemm(x, w0) [second] b = Gemm<transB = 1>(a, w1, bias) [last] y = Gemm(b, w2) }"""
LOOKUP = """g (int64[64] i) => (float[64, 32] y) {
    [table] e = Gather(w1, i) [first] a = MatMul(e, w0) [last] y = MatMul(a, w2) }"""
GATED = """g (float[64, 32] x) => (float[64, 32] y) {
    [first] a = MatMul(x, w1) [halve] p, q = Split<axis = 1, num_outputs = 2>(a)
    [gate] g = Mul(p, q) [last] y = MatMul(g, w0) }"""
CURVES = """g (float[64, 32] x) => (float[64, 32] y) {
    [first] a = MatMul(x, w1) [bend] e = Erf(a) [flip] n = Neg(e) [last] y = MatMul(n, w0) }"""


def weighted(text, shapes):
    """The second weight has an outlier, which leaves its other elements few levels."""
    model = parse_model(text, opset=21, ir_version=10)
    for index, shape in enumerate(shapes):
        weight = RNG.standard_normal(shape, np.float32) / 6
        weight.flat[0] += 30 * (index == 1)
        model.graph.initializer.append(numpy_helper.from_array(weight, f"w{index}"))
    return model


MODELS = {
    "dense": (weighted(DENSE, [(32, 32)] * 4), {"x": RNG.standard_normal((64, 32), "f")}),
    "cnn": (
        weighted(CNN, [(4, 4, 3, 3)] * 3 + [(64, 16)]),
        {"x": RNG.standard_normal((8, 4, 8, 8), "f")},
    ),
}
MODELS |= {
    "gemms": (weighted(GEMMS, [(32, 32)] * 3), MODELS["dense"][1]),
    "lookup": (weighted(LOOKUP, [(32, 32)] * 3), {"i": np.arange(64) % 32}),
    "gated": (weighted(GATED, [(16, 32), (32, 32)]), MODELS["dense"][1]),
    "curves": (weighted(CURVES, [(32, 32)] * 2), MODELS["dense"][1]),
}
FORMS = [
    ("dense", "dynamic"), ("dense", "4 bits"), ("dense", "QDQ"), ("dense", "QOperator"),
    ("cnn", "dynamic"), ("cnn", "QDQ"), ("cnn", "QOperator"),
]  # fmt: skip


@pytest.fixture
def quantise(tmp_path):
    def quantised(name, form, excluded=(), original=None, **settings):
        model, feed = MODELS[name]
        onnx.save(original or model, source := tmp_path / "source.onnx")
        target, options = tmp_path / "quantised.onnx", {"nodes_to_exclude": [*excluded], **settings}

        class Feeds(quantization.CalibrationDataReader):
            feeds = iter([feed])

            def get_next(self):
                return next(self.feeds, None)

        if form == "4 bits":
            quantiser = MatMulNBitsQuantizer(str(source), block_size=32, **options)
            quantiser.process()
            return quantiser.model.model
        if form == "dynamic":
            quantization.quantize_dynamic(source, target, weight_type=UNSIGNED, **options)
        else:
            options |= {"activation_type": UNSIGNED, "weight_type": UNSIGNED}
            quantization.quantize_static(
                source, target, Feeds(), quantization.QuantFormat[form], **options
            )
        return onnx.load(target)

    return quantised


UNSIGNED = quantization.QuantType.QUInt8


def deployed_error(model, name):
    """With ONNX Runtime's optimiser on."""
    original, feed = MODELS[name]
    (output,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    return relative(output, *run_onnxruntime(original, feed))


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_the_names_and_the_model_halve_the_error_in_onnx_runtime(name, form, quantise):
    (original, feed), quantised = MODELS[name], quantise(name, form)
    goal = deployed_error(quantised, name) / 2
    result = irviz.repair(original, quantised, feed, max_error=goal)
    assert result.met and result.steps[0].error == pytest.approx(2 * goal, rel=0.1)
    assert 0 < len(result.nodes) < len(result.sensitivity)
    onnx.checker.check_model(mixed := to_model(result.module), full_check=True)
    assert deployed_error(mixed, name) == pytest.approx(result.error, rel=0.1)
    excluded = quantise(name, form, result.nodes)
    assert deployed_error(excluded, name) == pytest.approx(result.error, rel=0.15)


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_putting_a_node_back_is_like_excluding_it(name, form, quantise):
    (original, feed), quantised = MODELS[name], quantise(name, form)
    lowering = lowering_to(irviz.load(original), irviz.load(quantised))
    (expected,) = run_onnxruntime(original, feed)

    def output(*kept):
        return run_onnxruntime(to_model(lowering.mixed(frozenset(kept))), feed)[0]

    np.testing.assert_array_equal(output(), *run_onnxruntime(quantised, feed))
    np.testing.assert_array_equal(output(*lowering.parts), expected)
    for part in lowering.parts:
        (excluded,) = run_onnxruntime(quantise(name, form, [part]), feed)
        assert relative(output(part), expected) == pytest.approx(relative(excluded, expected), 0.15)


@pytest.mark.parametrize(
    ("name", "form", "settings"),
    [
        ("gemms", "dynamic", {}),
        ("lookup", "dynamic", {}),
        ("gated", "QDQ", {}),
        ("gated", "QOperator", {}),
        ("curves", "QDQ", {"op_types_to_quantize": ["MatMul", "Erf", "Neg"]}),
    ],
)
def test_the_quantiser_takes_the_names_as_they_are(name, form, settings, quantise):
    (original, feed), quantised = MODELS[name], quantise(name, form, **settings)
    for goal in deployed_error(quantised, name) / 2, 1e-5:
        result = irviz.repair(original, quantised, feed, max_error=goal)
        assert result.met and deployed_error(to_model(result.module), name) <= goal
        assert deployed_error(quantise(name, form, result.nodes, **settings), name) <= goal


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_a_float_node_that_was_never_quantised_is_not_named(form, quantise):
    original, feed = MODELS["dense"]
    result = irviz.repair(original, quantise("dense", form), feed, max_error=1e-5)
    assert set(result.nodes) == {"first", "second", "side", "sum", "last"}
    assert deployed_error(quantise("dense", form, result.nodes), "dense") < 1e-5


def test_unnamed_nodes_can_be_excluded_from_the_results_original(quantise):
    unnamed, feed = copy.deepcopy(MODELS["dense"])
    for node in unnamed.graph.node:
        node.ClearField("name")
    quantised = quantise("dense", "dynamic", original=unnamed)
    goal = deployed_error(quantised, "dense") / 2
    result = irviz.repair(unnamed, quantised, feed, max_error=goal)
    assert "other tools cannot exclude" in str(result)
    again = quantise("dense", "dynamic", result.nodes, to_model(result.original))
    assert deployed_error(again, "dense") <= goal


def test_a_comparison_lists_a_tensor_once_whether_as_integers_or_floats(quantise):
    (original, feed), quantised = MODELS["gemms"], quantise("gemms", "QOperator")
    comparison = irviz.compare(irviz.load(original), irviz.load(quantised), feed)
    assert {"y", "y_quantized"} <= {pair.name for pair in comparison.pairs.values()}
    names = [layer["name"].removesuffix("_quantized") for layer in comparison.to_json()["worst"]]
    assert sorted(names) == ["a", "b", "x", "y"]


def test_the_default_ops_are_those_of_the_quantiser():
    assert {*registry.QLinearOpsRegistry, *registry.QDQRegistry} == QUANTISED_BY_DEFAULT


def test_sensitivity_is_the_error_of_quantising_one_node(quantise):
    (original, feed), names = MODELS["dense"], {"first", "second", "side", "last"}
    result = irviz.repair(original, quantise("dense", "4 bits"), feed, max_error=1)
    alone = {n: deployed_error(quantise("dense", "4 bits", names - {n}), "dense") for n in names}
    assert result.sensitivity == pytest.approx(alone, rel=0.01)


def test_errors_that_cancel_are_left_alone():
    """The two most sensitive nodes undo each other, so sorting would keep all three."""
    text = """g (float[4] x) => (float[4] y) <{}> {{
        {} [up] a = Mul(x, k0) [down] b = Div(a, k1) [other] y = Add(b, k2) }}"""
    original = parse_model(text.format("float k0 = {1.4}, float k1 = {1.4}, float k2 = {0.1}", ""))
    codes = "int8 q0 = {1}, int8 q1 = {1}, int8 q2 = {0}, float step = {1}"
    decoding = " ".join(f"k{n} = DequantizeLinear(q{n}, step)" for n in range(3))
    quantised = parse_model(text.format(codes, decoding))
    result = irviz.repair(original, quantised, {"x": np.ones(4, "f")})
    assert list(result.sensitivity) == ["down", "up", "other"] and result.nodes == ["other"]


def test_a_goal_out_of_reach_is_said_and_the_best_is_given(quantise):
    (original, feed), quantised = MODELS["dense"], quantise("dense", "dynamic")
    next(node for node in quantised.graph.node if node.op_type == "Tanh").op_type = "Softsign"
    with pytest.warns(RepairWarning, match="cannot be met"):
        result = irviz.repair(original, quantised, feed)
    assert not result.met and "differ in more than precision" in str(result)
    assert result.error == pytest.approx(deployed_error(to_model(result.module), "dense"), 0.01)
    assert result.error <= result.steps[0].error


def test_an_unrelated_model_is_refused(quantise):
    with pytest.raises(irviz.IRVizError, match="input"):
        irviz.repair(MODELS["dense"][0], quantise("cnn", "QDQ"), MODELS["dense"][1])


def test_the_nodes_of_a_subgraph_are_kept_together(tmp_path):
    text = """g (float[64, 32] x, bool c) => (float[64, 32] y) { [first] a = MatMul(x, w0)
        [choose] y = If(c) <
          then_branch = yes () => (float[64, 32] t) { [inner] t = MatMul(a, w1) },
          else_branch = no () => (float[64, 32] e) { [other] e = MatMul(a, w2) }> }"""
    onnx.save(original := weighted(text, [(32, 32)] * 3), source := tmp_path / "source.onnx")
    target, feed = tmp_path / "target.onnx", MODELS["dense"][1] | {"c": np.array(True)}
    quantization.quantize_dynamic(source, target, extra_options={"EnableSubgraph": True})
    result = irviz.repair(source, target, feed, max_error=0.02)
    assert set(result.nodes) == {"inner", "other"}
    onnx.checker.check_model(mixed := to_model(result.module), full_check=True)
    outputs = (run_onnxruntime(model, feed)[0] for model in (mixed, original))
    assert relative(*outputs) == pytest.approx(result.error, rel=0.1)
