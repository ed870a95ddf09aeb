"""Outputs that are no plain tensors, random ops, mixed precision, and what must be refused."""

import runpy

import numpy as np
import onnx.parser
import pytest

import irviz
from irviz import relay
from irviz.runtime.stepper import Stepper

X = np.linspace(-2, 2, 12, dtype="float32").reshape(3, 4)
FEED = {"x": X}
TRAINING = "p = Constant<value=float{0.5}>() t = Constant<value=bool{1}>()"


def model(body, outputs="float[3,4] y"):
    header = '<ir_version: 9, opset_import: ["" : 18, "my": 1]>'
    return onnx.parser.parse_model(f"{header} g (float[3,4] x) => ({outputs}) {{ {body} }}")


def program(body):
    return relay.parse(f'#[version = "0.0.5"]\ndef @main(%x: Tensor[(3, 4), float32]) {{ {body} }}')


def exit_code(script):
    return runpy.run_path(str(script))["main"]()


def sequence(items):
    return model(f"a = Exp(x) y = SequenceConstruct({items})", "seq(float[3,4]) y")


def halves(of):
    return program(f"split({of}, indices_or_sections=2, axis=1)")


def narrowed(op):
    return program(f'cast({op}(cast(%x, dtype="bfloat16")), dtype="float32")')


@pytest.mark.parametrize(
    ("build", "right", "wrong"),
    [
        (halves, "%x", "exp(%x)"),
        (sequence, "x, a", "x, x"),
        (sequence, "x, a", "x"),
        (program, "(exp(%x), 1f)", "(exp(%x), 2f)"),
        (program, "(tanh(%x), exp(%x))", "%0 = exp(%x); (%0, %0)"),
        (program, "exp(%x)", "%x"),
        (narrowed, "exp", "tanh"),
    ],
)
def test_every_kind_of_output_is_compared_and_reproduced(build, right, wrong, tmp_path):
    assert irviz.compare(build(right), build(right), FEED).first is None
    script = irviz.compare(build(right), build(wrong), FEED).first.save(tmp_path)
    assert exit_code(script) == 1
    (before,) = tmp_path.glob("before.*")
    before.with_stem("after").write_bytes(before.read_bytes())
    assert exit_code(script) == 0


def test_a_lost_output_is_not_passed_over_in_silence():
    both = model("y = Exp(x) z = Tanh(x)", "float[3,4] y, float[3,4] z")
    first = irviz.compare(both, model("y = Exp(x)"), FEED).first
    assert (first.kind, first.name) == ("interface", "z")


def test_each_output_of_a_random_op_gets_the_references_values():
    dropout = model(f"{TRAINING} d, mask = Dropout(x, p, t) y = Tanh(d)")
    comparison = irviz.compare("onnxruntime", dropout, FEED)
    assert comparison.first is None
    assert all(pair.total.agrees for pair in comparison.pairs.values())


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("r = RandomNormalLike(x)", "r = RandomNormalLike<scale=5.0>(x)"),
        (f"{TRAINING} a = Relu(x) r = Dropout(a, p, t)", f"{TRAINING} r = Dropout(x, p, t)"),
    ],
)
def test_a_random_op_does_not_hide_a_change_to_it(right, wrong):
    a, b = (model(f"{start} y = Tanh(r)") for start in (right, wrong))
    assert irviz.compare(a, b, FEED).first.name == "r"


def test_float16_may_round_but_not_be_wrong(tmp_path):
    exact = model("e = Exp(x) s = Sqrt(e) y = Softmax(s)")
    half = "h = Cast<to=10>(x) e = Exp(h) t = {}(e) w = Cast<to=1>(t) y = Softmax(w)"
    comparison = irviz.compare(exact, model(half.format("Sqrt")), FEED)
    assert comparison.first is None
    assert {"e", "t", "y"} <= {pair.name for pair in comparison.pairs.values()}
    assert irviz.compare(exact, model(half.format("Sqrt")), FEED, rtol=1e-6).first is not None
    first = irviz.compare(exact, model(half.format("Tanh")), FEED).first
    assert first.name == "t"
    assert exit_code(first.save(tmp_path)) == 1


def test_a_fault_at_one_of_several_outputs_names_the_op():
    top = "k = Constant<value_ints=[2]>() y, i = TopK<largest={}>(x, k)"
    a, b = (model(top.format(largest), "float[3,2] y") for largest in (0, 1))
    assert "an output of onnx.TopK" in str(irviz.compare(a, b, FEED).first)


def test_a_dump_may_be_wider_and_bring_its_inputs():
    dump = {"x": X, "a": np.tanh(X.astype("float64")), "y": np.exp(np.tanh(X.astype("float64")))}
    ours = model("a = Tanh(x) y = Exp(a)")
    assert str(irviz.compare(dump, ours)).startswith("No divergence: 2 paired")
    with pytest.raises(irviz.IRVizError, match="another value of the input 'x'"):
        irviz.compare(dump, ours, {"x": X + 1})


def test_a_disagreement_with_onnx_runtime_shows_in_its_script(tmp_path, monkeypatch):
    compute = Stepper.compute

    def with_a_wrong_kernel(self, node, operands, watcher=None):
        return compute(self, node, operands, watcher) + 1

    monkeypatch.setattr(Stepper, "compute", with_a_wrong_kernel)
    comparison = irviz.compare("onnxruntime", model("y = Exp(x)"), FEED)
    assert exit_code(comparison.first.save(tmp_path)) == 1


@pytest.mark.parametrize("options", [{"rtol": {"f32": 1}}, {"atol": -1}, {"rtol": "1e-3"}])
def test_a_tolerance_that_means_nothing_is_refused(options):
    with pytest.raises(irviz.IRVizError, match=next(iter(options))):
        irviz.compare(program("exp(%x)"), program("exp(%x)"), FEED, **options)


def test_a_pass_that_loses_main_is_marked():
    (step,) = irviz.trace(program("exp(%x)"), [lambda mod: irviz.IRModule()]).steps
    assert "no function @main" in str(step.error)


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ("%0 = exp(%x); add(%0, inff)", 1),
        ("%0 = greater(%x, 0f); %1 = where(%0, %x, inff); min(%1)", None),
        ("%0 = nn.relu(%x); %1 = log(%0); maximum(%1, %1)", 1),
    ],
)
def test_an_infinity_that_gets_out_is_found(body, culprit):
    finding = irviz.find_nan(program(body), FEED)
    assert (finding and finding.id) == culprit


def test_an_op_that_cannot_run_hides_no_nan_and_proves_no_absence():
    body = "a = my.Mystery(x) b = {}(x) y = Add(a, b)"
    assert irviz.find_nan(model(body.format("Sqrt")), FEED).name == "b"
    with pytest.raises(irviz.IRVizError, match="Mystery"):
        irviz.find_nan(model(body.format("Exp")), FEED)


@pytest.mark.parametrize(
    ("body", "inserted"),
    [
        ("%0 = exp(%x); %1 = sqrt(%0); %2 = negative(%1); %3 = add(%2, 2f); tanh(%3)", (1, 2)),
        ("%0 = exp(%x); %1 = sqrt(%0); %2 = add(%1, 3f); tanh(%2)", (1,)),
        ("%0 = exp(%x); %1 = subtract(%0, 2f); tanh(%1)", ()),
    ],
)
def test_an_inserted_node_is_blamed_itself(body, inserted):
    right = program("%0 = exp(%x); %1 = add(%0, 2f); tanh(%1)")
    first = irviz.compare(right, program(body), FEED).first
    assert first.inserted == inserted
    assert first.id == (2 if "3f" in body else 1)


def test_an_onnx_fault_in_bfloat16_has_a_reproducer(tmp_path):
    body = "h = Cast<to=16>(x) e = {}(h) y = Cast<to=1>(e)"
    right, wrong = (model(body.format(op)) for op in ("Exp", "Tanh"))
    script = irviz.compare(right, wrong, FEED).first.save(tmp_path)
    assert exit_code(script) == 1
    (tmp_path / "after.onnx").write_bytes((tmp_path / "before.onnx").read_bytes())
    assert exit_code(script) == 0


def test_a_failed_save_leaves_the_earlier_reproducer_whole(tmp_path):
    irviz.compare(program("exp(%x)"), program("tanh(%x)"), FEED).first.save(tmp_path)
    (tmp_path / "repro.py").unlink()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (tmp_path / "repro.py").mkdir()
    with pytest.raises(irviz.IRVizError, match=r"repro\.py"):
        irviz.compare(program("cos(%x)"), program("sin(%x)"), FEED).first.save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before
