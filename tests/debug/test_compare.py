import shutil
import subprocess
import sys

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from tests.debug.pipelines import fold_batch_norm, scramble, small_cnn

X = np.linspace(-2, 2, 12, dtype="float32").reshape(3, 4)


def program(body):
    return relay.parse(f'#[version = "0.0.5"]\ndef @main(%x: Tensor[(3, 4), float32]) {{ {body} }}')


def exit_code(script):
    return subprocess.run([sys.executable, script], capture_output=True).returncode


def test_made_error_is_told_from_inherited_error():
    a = program("%0 = tanh(%x); %1 = multiply(%0, 2f); exp(%1)")
    b = program("%0 = tanh(%x); %1 = multiply(%0, 2.5f); exp(%1)")
    comparison = irviz.compare(a, b, {"x": X})
    assert (comparison.first.id, comparison.first.reference_id) == (1, 1)
    before, at, after = (comparison.pairs[n] for n in range(3))
    assert before.total.absolute < 1e-6
    assert at.made.absolute == pytest.approx(0.5 * np.tanh(2), rel=1e-5)
    assert at.made.relative == pytest.approx(0.25, rel=1e-5)
    assert at.made.cosine < 1e-9
    assert after.made.agrees
    expected = np.exp(2 * np.tanh(X)), np.exp(2.5 * np.tanh(X))
    assert after.total.absolute == pytest.approx(np.abs(expected[0] - expected[1]).max(), rel=1e-5)
    np.testing.assert_allclose(comparison.tensors(2), expected, rtol=1e-5)
    assert "First divergence at %1 = multiply" in str(comparison)


def test_the_tolerance_can_be_set():
    a, b = program("multiply(%x, 2f)"), program("multiply(%x, 2.01f)")
    assert irviz.compare(a, b, {"x": X}).first is not None
    assert irviz.compare(a, b, {"x": X}, rtol=0.01).first is None
    assert irviz.compare(a, b, {"x": X}, rtol={"float16": 0.01}).first is not None
    assert irviz.compare(a, b, {"x": X}, atol={"float32": 0.03}).first is None


def test_a_difference_that_is_made_up_for_is_no_divergence():
    a = program("%0 = multiply(%x, 2f); %1 = transpose(%0, axes=None); multiply(%1, 3f)")
    b = program("%0 = multiply(%x, 3f); %1 = transpose(%0, axes=None); multiply(%1, 2f)")
    assert irviz.compare(a, b, {"x": X}).first is None


def test_a_difference_that_these_inputs_hide_from_the_output_is_one():
    a, b = (program(f"argmax(multiply(%x, {scale}f), axis=[1])") for scale in (2, 3))
    assert irviz.compare(a, b, {"x": X}).first.id == 0


def test_an_output_that_is_an_earlier_tensor_diverges():
    assert irviz.compare(program("exp(tanh(%x))"), program("tanh(%x)"), {"x": X}).first.id == 0
    assert irviz.compare(program("exp(%x)"), program("%x"), {"x": X}).first is not None


def test_a_reused_name_is_no_divergence():
    model, feed = small_cnn()
    folded = to_model(fold_batch_norm(irviz.load(model)))
    scramble(folded, seed=0)
    assert irviz.compare(model, folded, feed).first is None


def test_an_output_with_no_value_is_not_called_agreement():
    unknown = irviz.text.parse("fn (%x: Tensor[(3, 4), float32]) { mystery(%x) }", lenient=True)
    for sides in (unknown, program("exp(%x)")), (program("exp(%x)"), unknown):
        comparison = irviz.compare(*sides, {"x": X})
        assert (comparison.first.kind, comparison.exit_code) == ("unchecked", 2)
        assert "mystery" in comparison.outputs[0].problem
        assert "No divergence" not in str(comparison)


def test_onnx_runtime_agrees():
    model, feed = small_cnn()
    comparison = irviz.compare("onnxruntime", model, feed)
    assert comparison.first is None
    assert len(comparison.pairs) == len(model.graph.node)


def test_a_dump_from_a_faulty_runtime_is_traced_to_its_node(tmp_path):
    model, feed = small_cnn()
    faulty, _ = small_cnn()
    softmax = next(node for node in faulty.graph.node if node.op_type == "Softmax")
    softmax.attribute[0].i = 2
    values = irviz.values(irviz.load(faulty), feed)
    np.savez(tmp_path / "dump.npz", **{n.output[0]: values[n.output[0]] for n in faulty.graph.node})
    comparison = irviz.compare(model, tmp_path / "dump.npz", feed)
    assert comparison.first.name == softmax.output[0]
    assert sum(not pair.made.agrees for pair in comparison.pairs.values()) == 1
    assert exit_code(comparison.first.save(tmp_path / "repro")) == 1


def test_a_dumped_tensor_that_only_shares_a_name_is_no_divergence():
    model, feed = small_cnn()
    values = irviz.values(irviz.load(model), feed)
    dump = {node.output[0]: values[node.output[0]] for node in model.graph.node}
    dump["Conv_2_out"] = dump["Relu_4_out"]
    assert irviz.compare(dump, model, feed).first is None
    strangers = irviz.compare({"other": X}, model, feed)
    assert strangers.first.kind == "unchecked"
    assert "'other'" in strangers.unchecked[0]


def test_the_script_passes_once_the_fault_is_mended(tmp_path):
    model, feed = small_cnn()
    faulty, _ = small_cnn()
    faulty.graph.node[0].input.reverse()
    script = irviz.compare(model, faulty, feed).first.save(tmp_path)
    assert exit_code(script) == 1
    shutil.copy(tmp_path / "before.onnx", tmp_path / "after.onnx")
    assert exit_code(script) == 0


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ("%0 = tanh(%x); %1 = sqrt(%0); exp(%1)", 1),
        ("%0 = multiply(%x, 100f); %1 = exp(%0); tanh(%1)", 1),
        ("%0 = nn.relu(%x); %1 = log(%0); negative(%1)", 1),
        ("%0 = greater(%x, 0f); %1 = where(%0, %x, -inff); nn.softmax(%1)", 2),
        ("%0 = greater(%x, 0f); %1 = where(%0, %x, -inff); nn.softmax(%1, axis=0)", None),
        ("%0 = nn.relu(%x); %1 = log(%0); %2 = add(%x, %1); nn.softmax(%2, axis=0)", None),
        ("%0 = exp(%x); multiply(%0, nanf)", 1),
        ("exp(%x)", None),
    ],
)
def test_find_nan(body, culprit):
    finding = irviz.find_nan(program(body), {"x": X})
    assert (finding and finding.id) == culprit


def test_a_nan_has_a_reproducer(tmp_path):
    finding = irviz.find_nan(program("exp(sqrt(tanh(%x)))"), {"x": X})
    assert exit_code(finding.save(tmp_path)) == 1
    assert str(irviz.load(tmp_path / "model.relay")["main"].body.op) == "sqrt"
    np.savez(tmp_path / "inputs.npz", input_0=np.abs(X))
    assert exit_code(tmp_path / "repro.py") == 0


def test_quantised_integers_are_compared_once_they_are_floats_again():
    table, rows = np.linspace(0, 1, 12, dtype="float32").reshape(4, 3), np.array([2, 0])
    codes, scale = np.round(table * 10).astype("uint8"), np.float32(0.1)
    index = relay.var("index", shape=(2,), dtype="int64")
    exact = relay.take(relay.const(table), index, axis=0)
    decoded = relay.take(relay.const(codes), index, axis=0).astype("float32") * relay.const(scale)
    comparison = irviz.compare(relay.exp(exact), relay.exp(decoded), {"index": rows})
    assert (comparison.first.id, comparison.first.reference_id) == (2, 0)
    assert list(comparison.pairs) == [2, 3]
    rounding = np.abs(codes * scale - table)[rows].max()
    assert comparison.pairs[2].made.absolute == pytest.approx(rounding, rel=1e-5)
