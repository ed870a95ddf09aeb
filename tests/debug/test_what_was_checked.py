"""A comparison never agrees about what it did not check."""

import json

import numpy as np
import onnx
import pytest

import irviz
from irviz import relay
from tests.debug.graphs import model, normal, verdict

X = normal(3, 4)
FEED = {"x": X}


def unary(body, outputs="float[3,4] y", **weights):
    return model(f"(float[3,4] x) => ({outputs}) {{ {body} }}", **weights)


def test_each_output_has_its_error_end_to_end():
    both = "float[3,4] y, float[3,4] z"
    a, b = (unary(f"y = Exp(x) z = {op}(y)", both) for op in ("Tanh", "Sin"))
    comparison = irviz.compare(a, b, FEED)
    y, z = comparison.outputs
    assert (y.name, y.error.absolute, y.error.agrees) == ("y", 0, True)
    want, got = np.tanh(np.exp(X)), np.sin(np.exp(X))
    relative = np.linalg.norm(got - want) / np.linalg.norm(want)
    assert (z.error.relative, z.error.agrees) == (pytest.approx(relative, rel=1e-5), False)
    data = json.loads(json.dumps(comparison.to_json(), allow_nan=False))
    assert (data["verdict"], data["exit_code"], data["first"]["kind"]) == ("diverge", 1, "logic")
    assert data["outputs"][1]["error"]["relative"] == z.error.relative


def test_a_tolerance_that_each_node_meets_still_rules_at_the_output():
    def chain(factor):
        body = " ".join(f"t{n + 1} = Mul(t{n}, c)" for n in range(30))
        return model(f"(float[4] t0) => (float[4] t30) {{ {body} }}", c=np.float32(factor))

    comparison = irviz.compare(chain(1), chain(1.005), {"t0": X[0]}, rtol=0.01)
    assert comparison.first.kind == "logic"
    assert comparison.outputs[0].error.relative == pytest.approx(1.005**30 - 1, rel=1e-3)


def test_integers_that_rounding_flips_do_not_agree():
    x = np.linspace(1000, 3000, 300, dtype="float32")
    head = "(float[300] x) => (int32[300] y)"
    exact = model(head + "{ y = Cast<to=6>(x) }")
    half = model(head + "{ h = Cast<to=10>(x) y = Cast<to=6>(h) }")
    assert (x.astype("int32") != x.astype("float16").astype("int32")).mean() > 0.3
    assert irviz.compare(exact, half, {"x": x}).first.kind == "precision"


@pytest.mark.parametrize("order", [1, -1])
def test_a_node_that_cannot_run_leaves_its_outputs_unchecked(order):
    both = "float[3,4] y, float[3,4] z"
    sides = [unary(f"a = {op}(x) y = Tanh(a) z = Exp(x)", both) for op in ("Relu", "my.Relu")]
    comparison = irviz.compare(*sides[::order], FEED)
    assert (verdict(comparison), comparison.exit_code) == (("unchecked", "y"), 2)
    assert [check.error is None for check in comparison.outputs] == [True, False]
    with pytest.raises(irviz.IRVizError, match="no fault to reproduce"):
        comparison.first.save("never")


def test_an_output_that_is_a_function_is_unchecked():
    text = '#[version = "0.0.5"]\ndef @main() {{ fn (%v: float32) {{ {}(%v) }} }}'
    sides = (relay.parse(text.format(op)) for op in ("sin", "cos"))
    assert irviz.compare(*sides).first.kind == "unchecked"


def test_a_fault_is_found_past_a_node_that_cannot_run():
    a = unary("a = Relu(x) b = Tanh(a) y = Exp(b)")
    b = unary("a = my.Relu(x) b = Tanh(a) y = Sin(b)")
    assert verdict(irviz.compare(a, b, FEED)) == ("logic", "y")


@pytest.mark.filterwarnings("ignore")
def test_absent_weights_are_not_agreement(tmp_path):
    path = tmp_path / "m.onnx"
    stored = unary("y = Add(x, w)", w=X)
    onnx.save(stored, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    (tmp_path / "w.bin").unlink()
    assert verdict(irviz.compare(path, path, FEED)) == ("unchecked", "y")


@pytest.mark.parametrize(
    ("outputs", "body"),
    [
        ("float[3,4] y", "y = Exp(x)"),
        ("float[3,4] z", "z = Tanh(x)"),
        ("float[3,4] z, float[3,4] y", "y = Exp(x) z = Tanh(x)"),
        ("float[3,4] z, float[3,4] y", "z = Exp(x) y = Tanh(x)"),
        ("float[3,4] y, float[3,4] z", "z = Exp(x) y = Tanh(x)"),
        ("float[3,4] y, int32[3,4] z", "y = Exp(x) t = Tanh(x) z = Cast<to=6>(t)"),
    ],
)
def test_outputs_that_would_break_a_caller_are_an_interface_divergence(outputs, body):
    a = unary("y = Exp(x) z = Tanh(x)", "float[3,4] y, float[3,4] z")
    comparison = irviz.compare(a, unary(body, outputs), FEED)
    assert (comparison.first.kind, comparison.exit_code) == ("interface", 1)


def test_an_input_that_was_renamed_takes_the_one_that_is_left():
    a, b = (
        model(f"(float[4] x, float[4] {n}) => (float[4] y) {{ y = Sub(x, {n}) }}") for n in "uv"
    )
    assert irviz.compare(a, b, {"x": X[0], "u": X[1]}).first is None


def test_a_narrower_or_renamed_interface_is_compared_and_noted():
    half = model("(float16[3,4] x) => (float16[3,4] out) { out = Tanh(x) }")
    comparison = irviz.compare(unary("y = Tanh(x)"), half, FEED)
    assert comparison.first is None
    notes = " ".join(comparison.notes)
    assert "'out'" in notes
    assert "input 'x'" in notes
    assert "output 'y' is Tensor[(3, 4), float16]" in notes


@pytest.mark.parametrize(
    ("draw", "agrees"),
    [
        ("RandomNormal<shape=[3,4]>()", True),
        ("RandomNormalLike<mean=0.0>(x)", True),
        ("RandomNormalLike<mean=0.1>(x)", False),
        ("RandomUniformLike(x)", False),
    ],
)
def test_a_random_op_stands_in_only_for_its_own_distribution(draw, agrees):
    a, b = unary("r = RandomNormalLike(x) y = Add(x, r)"), unary(f"s = {draw} y = Add(x, s)")
    assert verdict(irviz.compare(a, b, FEED)) == (None if agrees else ("logic", "s"))


def test_the_first_feed_that_diverges_is_reported():
    feeds = [{"x": np.abs(X)}, FEED, {"x": -np.abs(X)}]
    comparison = irviz.compare(unary("y = Relu(x)"), unary("y = Abs(x)"), feeds)
    assert (comparison.feed_index, comparison.checked.feeds) == (1, 2)
    np.testing.assert_array_equal(comparison.inputs["x"], X)
    with pytest.raises(irviz.IRVizError, match="empty"):
        irviz.compare(unary("y = Relu(x)"), unary("y = Abs(x)"), [])


def branching(otherwise):
    return model(f"""(bool flag, float[3,4] x) => (float[3,4] y) {{
        y = If(flag) <then_branch = t () => (float[3,4] p) {{ p = Exp(x) }},
                      else_branch = e () => (float[3,4] q) {{ q = {otherwise}(x) }}> }}""")


def test_a_branch_that_never_ran_is_said_to_be_unchecked():
    comparison = irviz.compare(branching("Sin"), branching("Cos"), {"flag": True, **FEED})
    assert comparison.first is None
    assert "never ran" in comparison.unchecked[0]
    assert "No divergence" not in str(comparison)


@pytest.mark.parametrize("x", [np.float32([]), np.float32([-1, -2])])
def test_an_output_without_a_number_is_said_to_be_unchecked(x):
    text = "(float[n] x) => (float[n] y) {{ s = Sqrt(x) y = {}(s) }}"
    comparison = irviz.compare(model(text.format("Sin")), model(text.format("Cos")), {"x": x})
    assert (verdict(comparison), comparison.exit_code) == (("unchecked", "y"), 2)
    assert irviz.compare(*[model(text.format("Sin"))] * 2, [{"x": x}, {"x": [1.0]}]).first is None
    assert "No divergence" not in str(comparison)


def test_the_sign_of_a_zero_is_not_passed_over():
    a, b = (unary("y = Div(x, z)", z=np.float32(z)) for z in (0.0, -0.0))
    assert verdict(irviz.compare(a, b, FEED)) == ("logic", "y")
    a, b = (unary(f"d = Sub(x, x) z = {op}(d) y = Div(x, z)") for op in ("Abs", "Neg"))
    assert irviz.compare(a, b, FEED).exit_code == 1


def test_samples_take_both_branches():
    assert verdict(irviz.compare(branching("Sin"), branching("Cos"))) == ("logic", "q")
    assert irviz.compare(branching("Sin"), branching("Sin")).unchecked == []


def test_a_dump_without_the_output_gives_no_verdict():
    comparison = irviz.compare(unary("a = Exp(x) y = Tanh(a)"), {"x": X, "a": np.exp(X)})
    assert verdict(comparison) == ("unchecked", "y")


def test_a_pass_that_raises_gives_no_verdict():
    def broken(mod):
        raise ValueError("no such axis")

    passes = [relay.transform.FoldConstant(), broken]
    first = irviz.trace(unary("y = Exp(x)"), passes).compare(FEED).first
    assert (first.kind, first.step, first.step_index) == ("unchecked", "broken", 1)
    assert "no such axis" in first.reason


def test_steps_that_each_meet_the_tolerance_must_meet_it_together():
    def scaled(factor):
        return irviz.load(unary("y = Mul(x, c)", c=np.float32(factor)))

    passes = [lambda _, n=n: scaled(1.009**n) for n in range(1, 6)]
    assert irviz.trace(scaled(1), passes).compare(FEED, rtol=0.01).first is not None
