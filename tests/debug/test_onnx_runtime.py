"""Comparisons against ONNX Runtime: its kernels, its optimiser, and what it cannot run."""

import json
import platform
import runpy
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import irviz
from irviz import relay
from irviz.dialects.onnx import engine
from irviz.ir.errors import RunError
from tests.debug.graphs import model, normal, verdict
from tests.support.onnx_models import parse_model, run_onnxruntime

X = {"x": normal(3, 4)}


def deployed(proto, feed):
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feed)


def exit_code(script):
    return runpy.run_path(str(script))["main"]()


def ops_in(path):
    return [node.op_type for node in onnx.load(path, load_external_data=False).graph.node]


def test_a_wrong_fusion_is_the_optimisers_fault(tmp_path):
    graph = """(int64[4] a, int64[4] b) => (int64[4] y) {
        size = Abs(a) share = Div(one, size) scaled = Mul(share, b) y = Neg(scaled) }"""
    proto = model(graph, one=np.int64(1))
    feed = {"a": np.array([-1, 2, -3, 4]), "b": np.array([7, 8, 9, 40])}
    (got,) = deployed(proto, feed)
    if got.tolist() == [-7, 0, 0, 0]:
        pytest.skip("this ONNX Runtime no longer turns (1 / a) * b into b / a for integers")
    comparison = irviz.compare(proto, "onnxruntime", feed)
    assert verdict(comparison) == ("logic", "scaled")
    assert "and the onnx.Div 'share', ONNX Runtime's optimiser runs the onnx.Div" in str(comparison)
    assert "the optimiser is wrong" in comparison.first.reason
    theirs, ours = comparison.tensors("scaled")
    assert (theirs.tolist(), ours.tolist()) == ((-got).tolist(), [7, 0, 0, 0])
    assert comparison.outputs[0].error.absolute == 10

    script = comparison.first.save(tmp_path)
    assert ops_in(tmp_path / "model.onnx") == ["Div", "Mul"]
    assert exit_code(script) == 1
    manifest = json.loads((tmp_path / "repro.json").read_text())
    (tmp_path / "repro.json").write_text(json.dumps(manifest | {"optimise": False}))
    assert exit_code(script) == 0


def spoil(monkeypatch, is_spoilt, change):
    """Stand in for a faulty runtime: `change` the last result of some runs."""
    run_file = engine.run_file

    def faulty(path, feed, *, optimise):
        *rest, last = run_file(path, feed, optimise=optimise)
        return [*rest, change(last) if is_spoilt(ops_in(path), optimise) else last]

    monkeypatch.setattr(engine, "run_file", faulty)


def dense():
    graph = "(float[3,4] x) => (float[3,4] y) { t = Tanh(x) g = Gemm(t, w) y = Relu(g) }"
    return model(graph, w=normal(4, 4, seed=1))


def test_a_wrong_kernel_is_not_laid_on_the_optimiser(monkeypatch):
    spoil(monkeypatch, lambda ops, optimise: True, lambda y: y + 1)
    comparison = irviz.compare(dense(), "onnxruntime", X)
    assert verdict(comparison) == ("logic", "y")
    assert "the fault is in a kernel" in comparison.first.reason


def test_the_wrong_kernel_of_a_right_fusion_is_named(monkeypatch):
    spoil(monkeypatch, lambda ops, optimise: optimise or "FusedGemm" in ops, lambda y: y + 1)
    comparison = irviz.compare(dense(), "onnxruntime", X)
    assert verdict(comparison) == ("logic", "y")
    assert "com.microsoft.FusedGemm" in comparison.first.reason
    assert "the fault is in its kernel" in comparison.first.reason


def test_a_deployed_output_is_wrong_even_if_no_node_can_be_named(monkeypatch):
    spoil(monkeypatch, lambda ops, optimise: optimise, lambda y: y * 1.01)
    comparison = irviz.compare(dense(), "onnxruntime", X)
    assert comparison.exit_code == 1
    assert "found no wrong node" in comparison.first.reason
    assert comparison.outputs[0].error.relative == pytest.approx(0.01, rel=0.02)


def test_a_model_that_fails_only_when_optimised_diverges(monkeypatch):
    def fail(_):
        raise RunError("ONNX Runtime failed on it: no luck")

    spoil(monkeypatch, lambda ops, optimise: optimise, fail)
    first = irviz.compare(dense(), "onnxruntime", X).first
    assert first.kind == "logic"
    assert first.reason == "only with its optimiser on, ONNX Runtime failed on it: no luck"


def test_right_fusions_agree_and_the_error_is_the_deployed_one():
    graph = """(float[1,16,6,6] x) => (float[1,16,6,6] y) {
        c = Conv<pads=[1,1,1,1]>(x, w) n = BatchNormalization(c, g, b, b, g) y = Relu(n) }"""
    proto = model(graph, w=normal(16, 16, 3, 3), g=1 + normal(16) ** 2, b=normal(16, seed=1))
    feed = {"x": normal(1, 16, 6, 6, seed=2)}
    comparison = irviz.compare(proto, "onnxruntime", feed)
    assert comparison.first is None
    assert [pair.name for pair in comparison.pairs.values()] == ["c", "n", "y"]
    (got,), (ours,) = deployed(proto, feed), irviz.run(irviz.load(proto), feed)
    assert not np.array_equal(got, run_onnxruntime(proto, feed)[0])
    gap = np.linalg.norm(got.astype("float64") - ours) / np.linalg.norm(got)
    assert comparison.outputs[0].error.relative == pytest.approx(gap, rel=0.02)


def test_a_wrong_fusion_is_placed_among_tensors_in_another_layout(monkeypatch):
    graph = """(float[1,16,5,5] x) => (float[1,16,5,5] y) {
        a = Conv(x, u) b = Relu(a) c = Conv(b, v) d = Relu(c) y = Conv(d, w) }"""
    weights = {name: normal(16, 16, 1, 1, seed=seed) for seed, name in enumerate("uvw")}
    right, wrong = model(graph, **weights), model(graph, **weights | {"v": 2 * weights["v"]})
    optimised = engine.OnnxRuntime.optimised
    monkeypatch.setattr(
        engine.OnnxRuntime, "optimised", lambda self, _: optimised(self, irviz.load(wrong))
    )
    spoil(monkeypatch, lambda ops, optimise: optimise, lambda y: 2 * y)
    comparison = irviz.compare(right, "onnxruntime", {"x": normal(1, 16, 5, 5, seed=5)})
    reason = comparison.first.reason
    assert "the optimiser is wrong" in reason
    assert [name for name in "abc" if f"'{name}'" in reason] == ["c"]
    np.testing.assert_allclose(*comparison.tensors("b"), atol=1e-4)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there does this division trap")
def test_a_crash_is_survived_and_placed():
    graph = "(int64[2] a, int64[2] b) => (int64[2] y) { n = Neg(b) q = Div(a, n) y = Abs(q) }"
    feed = {"a": np.array([np.iinfo("int64").min, 6]), "b": np.array([1, 3])}
    comparison = irviz.compare(model(graph), "onnxruntime", feed)
    assert comparison.exit_code == 2
    assert "onnx.Div" in comparison.first.reason
    assert "crashed" in comparison.first.reason
    assert [pair.name for pair in comparison.pairs.values()] == ["n"]
    assert irviz.compare(model(graph), "onnxruntime", feed | {"b": np.array([2, 3])}).first is None


def test_a_refused_model_is_an_error_without_a_path():
    with pytest.raises(irviz.IRVizError, match=r"refuses the model.*Mystery") as caught:
        irviz.compare(
            model("(float[3,4] x) => (float[3,4] y) { y = my.Mystery(x) }"), "onnxruntime", X
        )
    assert "irviz-" not in str(caught.value)


@pytest.mark.parametrize(
    ("body", "dtype"),
    [
        ("n = Cast<to=16>(x) y = Cast<to=1>(n)", "bfloat16"),
        ("n = Cast<to=17>(x) y = Cast<to=1>(n)", "float8_e4m3fn"),
        ("n = QuantizeLinear<output_dtype=21>(x, s) y = DequantizeLinear(n, s)", "uint4"),
    ],
)
def test_tensors_of_types_that_numpy_lacks_are_compared(body, dtype):
    graph = f"g (float[3,4] x) => (float[3,4] y) <float s = {{0.25}}> {{ {body} }}"
    comparison = irviz.compare(parse_model(graph, 21, 10), "onnxruntime", X)
    assert comparison.first is None
    theirs, ours = comparison.tensors("n")
    assert theirs.dtype.name == dtype
    np.testing.assert_array_equal(theirs.astype("float32"), ours.astype("float32"))


def test_untyped_nodes_and_those_after_them_are_compared():
    graph = (
        "g (float[3,4] x) => (float[3,4] y) { u = com.microsoft.Trilu(x) e = Exp(u) y = Sin(e) }"
    )
    comparison = irviz.compare(parse_model(graph, imports=', "com.microsoft": 1'), "onnxruntime", X)
    assert comparison.first is None
    np.testing.assert_allclose(comparison.tensors("e")[0], np.exp(np.triu(X["x"])), rtol=1e-6)


def test_a_map_is_unchecked_but_what_comes_before_it_is_compared():
    graph = """g (float[3,4] x) => (int64[3,1] label, float y) {
        p = Softmax(x) label = ArgMax<axis=1>(p)
        y = ai.onnx.ml.ZipMap<classlabels_int64s=[0,1,2,3]>(p) }"""
    proto = parse_model(graph, imports=', "ai.onnx.ml": 1')
    scores = helper.make_map_type_proto(7, helper.make_tensor_type_proto(1, []))
    proto.graph.output[1].type.CopyFrom(helper.make_sequence_type_proto(scores))
    comparison = irviz.compare(proto, "onnxruntime", X)
    assert verdict(comparison) == ("unchecked", "y")
    assert comparison.outputs[0].error.agrees
    assert {pair.name for pair in comparison.pairs.values()} == {"p", "label"}


def test_a_fed_default_reaches_the_runtime():
    proto = model("(float[3,4] x, float[4] w) => (float[3,4] y) { y = Add(x, w) }", w=normal(4))
    fed = np.float32([10, 20, 30, 40])
    comparison = irviz.compare(proto, "onnxruntime", X | {"w": fed})
    assert comparison.first is None
    np.testing.assert_array_equal(comparison.tensors("y")[0], X["x"] + fed)


def test_relay_with_a_tuple_for_an_output_is_compared():
    halves = relay.split(relay.exp(relay.var("x", shape=(3, 4))), 2, axis=1).astuple()
    comparison = irviz.compare(halves, "onnxruntime", X)
    assert comparison.first is None
    assert comparison.outputs[0].error.relative < 1e-6


def in_float16(body, x):
    proto = model(f"(float16[n] x) => (float16[n] y) {{ {body} }}")
    return irviz.compare(proto, "onnxruntime", {"x": np.asarray(x, "float16")})


def test_float32_carried_between_float16_nodes_is_no_fault():
    comparison = in_float16("s = Mul(x, x) t = Add(s, x) y = Sub(t, s)", np.linspace(9, 40, 99))
    assert comparison.first is None
    assert all(pair.made.relative < 1e-3 for pair in comparison.pairs.values())
    assert comparison.outputs[0].error.relative > 1e-3


@pytest.mark.parametrize(
    ("body", "x", "place"),
    [
        ("n = Neg(x) e = Exp(n) y = Log(e)", [-12, -1], "e"),
        ("s = Mul(x, x) y = Sqrt(s)", [1e-4, 1.2e-4], "y"),
    ],
)
def test_an_output_that_only_float32_saves_is_a_matter_of_precision(body, x, place):
    comparison = in_float16(body, x)
    assert verdict(comparison) == ("precision", place)
    assert "carries float32" in comparison.first.reason
    assert not comparison.outputs[0].error.agrees


@pytest.mark.parametrize("body", ["y = Sigmoid(x)", "s = Sigmoid(x) y = Mul(x, s)"])
def test_the_far_tail_of_a_sigmoid_is_no_alarm(body):
    proto = model(f"(float[200] x) => (float[200] y) {{ {body} }}")
    feed = {"x": np.linspace(-30, -11, 200, dtype="float32")}
    assert irviz.compare(proto, "onnxruntime", feed).first is None


@pytest.mark.parametrize("length", [20, 400])
def test_a_phase_that_follows_an_ffts_noise_is_a_matter_of_precision(length, monkeypatch):
    graph = "(float[9,n,1] x) => (float[9,m,2] y) {{ f = DFT<onesided=1>(x) y = {}(f) }}"
    feed = {"x": normal(9, length, 1)}
    assert irviz.compare(model(graph.format("Neg")), "onnxruntime", feed).first is None
    first = irviz.compare(model(graph.format("Sign")), "onnxruntime", feed).first
    assert first is None or first.kind == "precision"
    spoil(monkeypatch, lambda ops, optimise: True, lambda y: y + 0.1)
    assert irviz.compare(model(graph.format("Neg")), "onnxruntime", feed).first.kind == "logic"


@pytest.mark.slow
def test_a_model_over_2_gib_is_compared(tmp_path):
    if shutil.disk_usage(tmp_path).free < 3 << 30:
        pytest.skip("the weights need room in a temporary file")
    rows, last = (1 << 21) + 1, np.arange(256, dtype="float32")
    proto = model("(int64[2] i) => (float[2,256] y) { y = Gather(table, i) }")
    table = proto.graph.initializer.add(
        name="table", data_type=1, dims=[rows, 256], data_location=1
    )
    table.external_data.add(key="location", value="table")
    (tmp_path / "big.onnx").write_bytes(proto.SerializeToString())
    with (tmp_path / "table").open("wb") as file:
        file.seek((rows - 1) * last.nbytes)
        file.write(last.tobytes())
    comparison = irviz.compare(tmp_path / "big.onnx", "onnxruntime", {"i": np.array([rows - 1, 0])})
    assert comparison.first is None
    np.testing.assert_array_equal(comparison.tensors("y")[0], [last, 0 * last])
