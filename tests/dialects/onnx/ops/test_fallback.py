"""What ONNX Runtime runs in a model, the fallback runs as one node."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import irviz
from irviz.dialects.onnx.ops.fallback import run_node
from irviz.ir import Call, Constant, Function, Tuple, post_order
from irviz.ir.errors import RunError
from tests.support.onnx_models import parse_model, run_onnxruntime

RNG = np.random.default_rng(0)
X = RNG.standard_normal((1, 3, 4), np.float32)


def model_of(text, opset=21, **weights):
    model = parse_model(text, opset, ir_version=10, imports=', "com.microsoft" : 1')
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def by_fallback(model, feed, op_type):
    """The value of the node of this op, whether or not irviz could compute it itself."""
    module = irviz.load(model)
    calls = [node for node in post_order(module["main"]) if isinstance(node, Call)]
    (call,) = (call for call in calls if str(call.op).endswith(op_type))
    values = irviz.values(module, feed)

    def value(arg):
        if isinstance(arg, Constant):
            return arg.tensor.array
        return () if isinstance(arg, Tuple) else print if isinstance(arg, Function) else values[arg]

    return run_node(call, list(map(value, call.args)))


@pytest.mark.parametrize("opset", [11, 14])
def test_layer_normalization_before_onnx_had_it(opset):
    text = "g (float[1,3,4] x) => (y) { y = LayerNormalization(x, w, w) }"
    model = model_of(text, opset, w=X[0, 0])
    (expected,) = run_onnxruntime(model, {"x": X})
    np.testing.assert_array_equal(by_fallback(model, {"x": X}, "Normalization"), expected)
    np.testing.assert_allclose(irviz.run(irviz.load(model), {"x": X})[0], expected, atol=1e-5)


def test_an_op_that_needs_the_sizes_of_its_inputs():
    text = """g (int32[1,3] ids) => (y, count) {
        y, count = com.microsoft.EmbedLayerNormalization(ids, ids, t, t, t, w, w) }"""
    model, feed = model_of(text, t=X[0], w=X[0, 0]), {"ids": np.int32([[2, 0, 1]])}
    actual = by_fallback(model, feed, "Normalization")
    np.testing.assert_equal(list(actual), run_onnxruntime(model, feed))


def test_omitted_outputs_stay_omitted():
    text = """g (float[1,3,4] x) => (y, total) {
        y, "", "", total = com.microsoft.SkipLayerNormalization(x, x, w) }"""
    model = model_of(text, w=X[0, 0])
    y, total = run_onnxruntime(model, {"x": X})
    np.testing.assert_equal(by_fallback(model, {"x": X}, "Normalization"), (y, (), (), total))


def test_a_weight_stays_a_constant_so_that_the_same_kernel_runs():
    text = """g (float[2,64] x) => (y) {
        y = com.microsoft.MatMulNBits<K=64, N=4, block_size=32, accuracy_level=4>(x, w, s) }"""
    weight = RNG.integers(0, 256, (4, 2, 16), np.uint8)
    model = model_of(text, w=weight, s=RNG.random((4, 2), np.float32))
    feed = {"x": RNG.standard_normal((2, 64), np.float32)}
    np.testing.assert_array_equal(by_fallback(model, feed, "Bits"), run_onnxruntime(model, feed)[0])


def test_an_operand_that_must_be_constant_may_have_been_computed():
    text = """g (float[1,32] x) => (y) <int64[2] size = {32, 1}> {
        shape = Identity(size)  y = com.microsoft.MatMulFpQ4<blk_quant_type=0>(x, w, shape) }"""
    # One block: its scale, then 32 elements of 4 bits that are all 9, for 9 - 8.
    weight = np.frombuffer(np.float32(0.5).tobytes() + b"\x99" * 16, np.uint8)
    model, feed = model_of(text, w=weight), {"x": np.ones((1, 32), np.float32)}
    try:
        expected = run_onnxruntime(model_of(text.replace("w, shape", "w, size"), w=weight), feed)
    except Exception as error:
        pytest.skip(f"ONNX Runtime has no MatMulFpQ4 for this processor: {error}")
    np.testing.assert_array_equal(irviz.run(irviz.load(model), feed), expected)


NARROW = ["int4", "uint4", "bfloat16", "float8_e4m3fn", "float8_e5m2"]


@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 3)])
@pytest.mark.parametrize("name", NARROW)
def test_narrow_operands_and_results(name, shape):
    dtype = np.dtype(getattr(ml_dtypes, name))
    code = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    numbers = RNG.integers(0 if name == "uint4" else -7, 8, shape).astype(np.float32)
    there = f"Cast<to={code}>(x)"
    if name != "bfloat16":
        there = f"QuantizeLinear<output_dtype={code}>(x, one)"
    back = "Cast<to=1>(a)" if name == "bfloat16" else "DequantizeLinear(a, one)"
    text = "g (float[] x) => (y) <float one = {1}>"
    narrowed = by_fallback(model_of(f"{text} {{ y = {there} }}"), {"x": numbers}, "")
    assert (narrowed.dtype, narrowed.shape) == (dtype, shape)
    np.testing.assert_array_equal(narrowed.astype(np.float32), numbers)
    model = model_of(f"g (float[] x) => (y) <float one = {{1}}> {{ y = {back} }}")
    model.graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("a", code, shape))
    np.testing.assert_array_equal(by_fallback(model, {"a": numbers.astype(dtype)}, ""), numbers)


def test_sequences_go_in_and_come_out():
    text = """g (float[1,3,4] x) => (y) {
        none = SequenceEmpty()  y = SequenceInsert(none, x) }"""
    np.testing.assert_equal(by_fallback(model_of(text), {"x": X}, "Insert"), [X])
    text = "g (float[1,3,4] x) => (y) { s = SplitToSequence<axis=1>(x)  y = SequenceErase(s) }"
    model = model_of(text)
    np.testing.assert_equal(by_fallback(model, {"x": X}, "Erase"), [X[:, :1], X[:, 1:2]])


def test_a_node_takes_its_subgraphs_along():
    text = """g (float[1,3,4] x, bool c) => (y) { a = Abs(x)
        y = If(c) <then_branch = yes () => (float[1,3,4] r) { r = Sub(a, x) },
            else_branch = no () => (float[1,3,4] r) { r = com.microsoft.Trilu(a) }> }"""
    for condition, expected in ((True, abs(X) - X), (False, np.triu(abs(X)))):
        actual = by_fallback(model_of(text), {"x": X, "c": np.array(condition)}, "If")
        np.testing.assert_array_equal(actual, expected)


def test_a_fault_in_the_data_is_reported():
    model = model_of("g (float[3] x) => (y) { y = com.microsoft.Trilu(x) }")
    with pytest.raises(RunError, match="ONNX Runtime"):
        irviz.run(irviz.load(model), {"x": X[0, :, 0]})
