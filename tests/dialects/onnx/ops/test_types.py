"""Symbolic dimensions and known elements flow through ONNX's ops."""

import subprocess
import sys

import pytest

import irviz
from irviz.analysis.inference import infer
from irviz.ir import Call, post_order
from irviz.ir.errors import TypeInferenceError
from tests.support.models import model_path
from tests.support.onnx_models import parse_model

PRELUDE = """
    zero = Constant<value = int64[1] {0}>() one = Constant<value = int64[1] {1}>()
    two = Constant<value = int64[1] {2}>() minus = Constant<value = int64[1] {-1}>()
    end = Constant<value = int64[1] {9223372036854775807}>() start = Neg(end)
    shape = Shape(x) b = Gather(shape, zero) n = Gather(shape, one) count = Squeeze(n)
"""


def inferred(nodes, inputs="float[b,n,6] x"):
    model = parse_model(f"case ({inputs}) => () {{ {PRELUDE} {nodes} }}", opset=20)
    model.graph.output.add(name="y")
    module = irviz.load(model)
    inference = infer(module)
    inference.check()
    return inference.type(module["main"].body)


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ("s = Concat<axis = 0>(minus, n, two) y = Reshape(x, s)", "(3*b, n, 2)"),
        ("y = Flatten<axis = 2>(x)", "(b*n, 6)"),
        ("y = Slice(x, zero, two, one)", "(b, min(n, 2), 6)"),
        ("y = Slice(x, minus, start, one, minus)", "(b, n, 6)"),
        ("s = Concat<axis = 0>(n, one, one, one) y = Expand(x, s)", "(n, b, n, 6)"),
        ("s = Concat<axis = 0>(two, b, one) y = Tile(x, s)", "(2*b, b*n, 6)"),
        ("p = Concat<axis = 0>(n, one) y = Pad(x, p, , minus)", "(b, n, n + 7)"),
        ("y = ConstantOfShape(shape)", "(b, n, 6)"),
        ("z = Squeeze(zero) d = Squeeze(one) y = Range(z, count, d)", "(n,)"),
        ("y, z = Split<axis = 2, num_outputs = 2>(x)", "(b, n, 3)"),
        ("y, i = TopK<axis = 2>(x, n)", "(b, n, n)"),
        ("y = NonZero(x)", "(3, ?)"),
        ("y = Gelu(x)", "(b, n, 6)"),
        ("t = Transpose<perm = [0, 2, 1]>(x) y = MaxPool<kernel_shape = [3]>(t)", "(b, 6, n - 2)"),
        ("s = Constant<value = float[3] {1, 2, 0.5}>() y = Resize(x, , s)", "(b, 2*n, 3)"),
        (
            """y = Loop<body = step (int64 i, bool c) => (bool again, float[] row)
                { again = Identity(c) row = Neg(x) }>(count, )""",
            "(n, b, n, 6)",
        ),
        (
            """big = Greater(n, two) y = If(big)<
                then_branch = twice () => (float[] r) { r = Concat<axis = 1>(x, x) },
                else_branch = once () => (float[] r) { r = Neg(x) }>""",
            "(b, ?, 6)",
        ),
        (
            """never = Equal(one, two) y = If(never)<
                then_branch = unfit () => (float[] r) { r = Squeeze(x, two) },
                else_branch = fit () => (float[] r) { r = Neg(x) }>""",
            "(b, n, 6)",
        ),
    ],
)
def test_shape(nodes, shape):
    assert str(inferred(nodes).shape) == shape


def test_a_reshape_gives_a_tensor_of_unknown_rank_its_shape():
    type_ = inferred("y = Reshape(other, shape)", "float[b,n,6] x, float[] other")
    assert str(type_) == "Tensor[(b, n, 6), float32]"


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("s = Concat<axis = 0>(minus, minus) y = Reshape(x, s)", "cannot be reshaped"),
        ("y = Slice(x, zero, one, one, zero)", "step must not be 0"),
        ("y = Softmax<axis = 3>(x)", "axis 3 is out of range"),
        ("y = Gather(x)", "needs its input 'indices'"),
        ("y = Concat(x, x)", "needs the attribute 'axis'"),
        ("s = Concat<axis = 0>(two, two) y, z = Split<axis = 2>(x, s)", "6 cannot be split"),
        ("y = Det(b)", "Det"),
    ],
)
def test_an_ill_typed_node_is_reported(nodes, message):
    with pytest.raises(TypeInferenceError, match=message):
        inferred(nodes)


def test_every_type_of_minilm_is_in_its_two_symbols():
    module = irviz.load(model_path("minilm"))
    inference = infer(module)
    calls = [node for node in post_order(module["main"]) if isinstance(node, Call)]
    assert not [call.span.name for call in calls if "?" in str(inference.type(call))]
    softmaxes = {str(inference.type(call)) for call in calls if call.op.name == "onnx.Softmax"}
    assert softmaxes == {"Tensor[(batch_size, 12, sequence_length, sequence_length), float32]"}


def test_typing_does_not_import_jax():
    script = "import sys, irviz; irviz.types(irviz.load(sys.argv[1])); exit('jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, model_path("minilm")], check=True)
