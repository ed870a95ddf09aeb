"""What `make fuzz` has found, and a short seeded run of it."""

import struct
from contextlib import suppress

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import irviz
from fuzz.targets import TARGETS
from irviz import relay
from irviz.ir.errors import LoadError, SaveError
from tests.support.onnx_models import parse_model

BRANCH = "fn () { 1f }"


def relay_file(folder, body):
    (folder / "m.relay").write_text(f"def @main(%x: Tensor[(1, 2, 4, 4), float32]) {{ {body} }}")
    return folder / "m.relay"


def onnx_file(folder, model):
    onnx.save(model, folder / "m.onnx")
    return folder / "m.onnx"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("reader", "count"),
    [
        ("params", 300),
        ("relay", 100),
        pytest.param("relay", 3000, marks=pytest.mark.slow),
        pytest.param("onnx", 3000, marks=pytest.mark.slow),
    ],
)
def test_mutants_open_or_raise_our_errors(reader, count, tmp_path):
    target, path, opened = TARGETS[reader], tmp_path / f"mutant.{reader}", 0
    samples = target.samples()
    for seed in range(count):
        path.write_bytes(target.mutant(samples, str(seed)))
        with suppress(irviz.IRVizError):
            target.read(path)
            opened += 1
    assert 0 < opened < count


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("onnx.TopK(%x, k=2, opset=7, outputs=2147483647)", "outputs .* from 0 to 100,000"),
        ("onnx.Split(%x, outputs=-1)", "outputs of onnx.Split must be a whole number"),
        (f"onnx.Relu(%x, opset={-(2**63)})", "opset of onnx.Relu must be a whole number"),
        ("onnx.Relu(%x, opset=[18])", "opset of onnx.Relu must be a whole number"),
        (f"onnx.If(%x, {BRANCH}, then_branch=body(7, 0))", "operand 7 to be a function"),
        (f"onnx.If(%x, {BRANCH}, then_branch=body(0, 0))", "operand 0 to be a function"),
        (f"onnx.If(%x, {BRANCH}, then_branch=body(1, 2))", "with 2 more operands"),
    ],
)
def test_a_call_that_is_built_wrongly_is_refused_at_its_line(body, message, tmp_path):
    with pytest.raises(LoadError, match=f"line 1, column 48: .*{message}"):
        irviz.load(relay_file(tmp_path, body))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("nn.max_pool2d(%x, pool=[2, 2])", r"%0 = nn.max_pool2d.*not with these attributes"),
        (f"onnx.Softmax(%x, axis={2**64}, opset=18)", "cannot hold one of its numbers or names"),
        ('onnx.Neg(%x) /* tensor="\\ud800" */', "cannot hold one of its numbers or names"),
    ],
)
def test_what_onnx_cannot_hold_is_refused(body, message, tmp_path):
    with pytest.raises(SaveError, match=message):
        irviz.save(irviz.load(relay_file(tmp_path, body)), tmp_path / "m.onnx")


def test_a_negative_opset_is_refused():
    with pytest.raises(LoadError, match=r"imports version -3 of the opset 'ai\.onnx'"):
        irviz.load(parse_model("g (float x) => (float y) { y = Neg(x) }", opset=-3))


def test_an_input_of_negative_size_gets_no_sample():
    with pytest.raises(irviz.IRVizError, match="negative size"):
        irviz.sample_inputs(irviz.text.parse("fn (%x: Tensor[(-1, 3), int32]) { sign(%x) }"))


@pytest.mark.parametrize("type_", ['"\\ud800"', 'Tensor[(2), "\\ud800"]'])
def test_a_dtype_that_is_not_text_is_refused(type_):
    with pytest.raises(LoadError, match="cannot be the name of a dtype"):
        irviz.text.parse(f"fn (%x: {type_}) {{ %x }}")


@pytest.mark.parametrize("dtype", [ml_dtypes.int2, ml_dtypes.uint2])
def test_two_bit_integers_are_joined_and_padded(dtype):
    data = np.array([[0, 1, 2], [3, 1, 0]]).astype(dtype)
    x = relay.var("x", shape=data.shape, dtype=data.dtype.name)
    zero = relay.cast(relay.const(0), data.dtype.name)
    results = (
        relay.concatenate([x, x], 1),
        relay.stack([x, x], 0),
        relay.nn.pad(x, [(1, 0)] * 2, zero),
    )
    expected = np.concatenate([data, data], 1), np.stack([data, data]), np.pad(data, (1, 0))
    for actual, wanted in zip(irviz.run(relay.Tuple(results), {"x": data}), expected, strict=True):
        assert (actual.dtype, actual.tolist()) == (wanted.dtype, wanted.tolist())


def test_a_called_infinity_is_not_taken_for_an_op():
    assert irviz.text.parse_expr("inff(1f)").op.array == np.inf


def test_any_byte_but_zero_is_true(tmp_path):
    model = parse_model("g () => (bool[3] y) { y = Identity(w) }")
    model.graph.initializer.add(name="w", data_type=9, dims=[3], raw_data=b"\x00\x01\x13")
    weight = irviz.load(onnx_file(tmp_path, model))["main"].body.args[0].array
    params = relay.save_param_dict({"w": np.array([False, True, True])})[:-1] + struct.pack("B", 19)
    assert weight.tobytes() == relay.load_param_dict(params)["w"].tobytes() == b"\x00\x01\x01"


def test_a_vast_sparse_attribute_shows_but_is_not_saved_as_text(tmp_path):
    model = parse_model("g (float x) => (y) { y = Mystery(x) }")
    parts = numpy_helper.from_array(np.float32([1]), "s"), numpy_helper.from_array(np.int64([4]))
    vast = helper.make_sparse_tensor(*parts, [10**12])
    model.graph.node[0].attribute.append(helper.make_attribute("vast", vast))
    assert "1000000000000" in repr(irviz.show(onnx_file(tmp_path, model)))
    with pytest.raises(SaveError, match="past the limit of 4 GiB"):
        irviz.save(irviz.load(model), tmp_path / "m.relay")


@pytest.mark.parametrize(
    "node", ["AveragePool()", "Attention()", 'Einsum <other = "i"> (x)', "Cast <to = 2.0> (x)"]
)
def test_a_malformed_node_with_a_declared_type_shows(node):
    model = parse_model(f"g (float[3] x) => (float[3] y) {{ y = {node} }}", opset=23)
    assert f"onnx.{node[:4]}" in repr(irviz.show(model))
