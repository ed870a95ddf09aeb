"""Rounding is measured: faults show at every magnitude and width, and right rewrites pass."""

import ml_dtypes
import numpy as np
import pytest

import irviz
from tests.debug.graphs import model, normal, verdict

DTYPES = {"float": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16}
PADDED = np.arange(8) < np.array([[8], [5], [2], [1]])


def square(body, type_="float", **weights):
    weights = {name: np.asarray(w).astype(DTYPES[type_]) for name, w in weights.items()}
    return model(f"({type_}[8,8] x) => ({type_}[8,8] y) {{ {body} }}", 22, **weights)


@pytest.mark.parametrize("type_", DTYPES)
@pytest.mark.parametrize(
    ("right", "wrong", "centre", "spread"),
    [
        ("Softmax<axis=1>", "Softmax<axis=0>", 100, 2),
        ("Sin", "Cos", 100, 2),
        ("Tanh", "Sigmoid", 0, 1e-3),
        ("Reciprocal", "Neg", 5e4, 100),
    ],
)
def test_a_wrong_op_shows_at_any_magnitude(type_, right, wrong, centre, spread):
    a, b = (square(f"t = {op}(x) y = Neg(t)", type_) for op in (right, wrong))
    x = (centre + spread * normal(8, 8)).astype(DTYPES[type_])
    assert verdict(irviz.compare(a, b, {"x": x})) == ("logic", "t")


@pytest.mark.parametrize("type_", DTYPES)
def test_one_wrong_element_of_a_weight_shows(type_):
    weight = normal(8, 8, seed=1)
    changed = weight.copy()
    changed[3, 5] *= 1.05
    a, b = (square("t = MatMul(x, w) y = Tanh(t)", type_, w=w) for w in (weight, changed))
    assert verdict(irviz.compare(a, b, {"x": normal(8, 8)})) == ("logic", "t")


@pytest.mark.parametrize("type_", DTYPES)
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_reassociated_and_folded_arithmetic_agrees(type_, scale):
    w, c = (normal(8, 8, seed=1) / 4).astype(DTYPES[type_]), DTYPES[type_](0.37)
    a = square("t = MatMul(x, w) u = Mul(t, c) y = Add(u, x)", type_, w=w, c=c)
    b = square("t = MatMul(x, v) y = Add(x, t)", type_, v=w * c)
    assert irviz.compare(a, b, {"x": scale * normal(8, 8)}).first is None


@pytest.mark.parametrize("against_a_dump", [False, True])
def test_an_ill_conditioned_op_is_not_excused_by_operands_that_are_exact(against_a_dump):
    x = 3e6 * normal(8, 8) + 0.5
    right = {"x": x, "y": np.sin(x)} if against_a_dump else square("y = Sin(x)")
    assert verdict(irviz.compare(right, square("y = Cos(x)"), {"x": x})) == ("logic", "y")


def test_a_tie_that_is_broken_the_other_way_is_logic():
    text = "(float[8,8] x) => (bool[8,8] y) {{ y = {}(x, c) }}"
    a, b = (model(text.format(op), c=np.float32(0.3)) for op in ("Greater", "GreaterOrEqual"))
    x = np.maximum(normal(8, 8), np.float32(0.3))
    assert verdict(irviz.compare(a, b, {"x": x})) == ("logic", "y")


def test_float64_may_sum_in_another_order_but_not_be_wrong():
    def product(body, scale=1.0):
        w = scale * normal(512, 8, seed=1, dtype="float64")
        return model(f"(double[8,512] x) => (double[8,8] y) {{ {body} }}", w=w, one=[1], last=[2])

    terms = "u = Unsqueeze(x, last) t = Mul(u, w) y = ReduceSum<keepdims=0>(t, one)"
    a, feed = product("y = MatMul(x, w)"), {"x": normal(8, 512, dtype="float64")}
    assert irviz.compare(a, product(terms), feed).first is None
    assert irviz.compare(a, product(terms, 1 + 1e-9), feed).first.kind == "logic"


def attention(mask, sign="Add"):
    body = f"m = Where(keep, zero, c) s = Add(x, m) t = {sign}(s, bias) y = Softmax(t)"
    weights = {"zero": np.float32(0), "c": np.float32(mask), "bias": normal(8, seed=2) / 100}
    return model(f"(float[4,8] x, bool[4,8] keep) => (float[4,8] y) {{ {body} }}", **weights)


@pytest.mark.parametrize("mask", [-1e4, -3.4e38])
def test_a_mask_neither_hides_a_fault_nor_swamps_its_figures(mask):
    x, bias = normal(4, 8), normal(8, seed=2) / 100
    first = irviz.compare(attention(mask), attention(mask, "Sub"), {"x": x, "keep": PADDED}).first
    assert (first.kind, first.name) == ("logic", "t")
    gap, kept = np.broadcast_to(2 * bias, x.shape)[PADDED], (x + bias)[PADDED]
    assert first.error.relative == pytest.approx(np.linalg.norm(gap) / np.linalg.norm(kept), 1e-3)


@pytest.mark.parametrize("mask", [-np.inf, -3.4e38, -1e9])
def test_another_mask_constant_is_a_note(mask):
    feed = {"x": normal(4, 8), "keep": PADDED}
    comparison = irviz.compare(attention(-1e4), attention(mask), feed)
    assert comparison.first is None
    assert "absorb it: m" in comparison.notes[0]


def test_a_harmless_change_is_not_blamed_for_the_fault_after_it():
    feed = {"x": normal(4, 8), "keep": PADDED}
    assert verdict(irviz.compare(attention(-1e4), attention(-1e9, "Sub"), feed)) == ("logic", "t")


@pytest.mark.parametrize("end", ["y = Identity(n)", "y = Add(n, x)"])
def test_noise_about_zero_agrees(end):
    start = "e = Exp(x) s = Add(e, x) "
    a = square(start + f"d = Sub(s, e) n = Sub(d, x) {end}")
    b = square(start + f"d = Sub(s, x) n = Sub(d, e) {end}")
    assert irviz.compare(a, b, {"x": normal(8, 8)}).first is None


@pytest.mark.parametrize("step", ["i = ArgMax(t) y = Cast<to=1>(i)", "y = Sign(t)"])
def test_a_difference_that_a_discrete_step_hides_stays_one(step):
    text = f"(float[8,8] x) => (float[?,?] y) {{ t = Mul(x, c) {step} }}"
    a, b = (model(text, c=np.float32(c)) for c in (2, 3))
    comparison = irviz.compare(a, b, {"x": normal(8, 8)})
    assert verdict(comparison) == ("logic", "t")
    assert "The outputs agree." in str(comparison)


def narrowed(body, **weights):
    """A float32 model, and the same in float16 between casts."""
    half = {name: np.asarray(w).astype("float16") for name, w in weights.items()}
    head = "(float[8,8] x) => (float[8,8] y)"
    return (
        square(f"h = Identity(x) {body} y = Identity(r)", **weights),
        model(f"{head} {{ h = Cast<to=10>(x) {body} y = Cast<to=1>(r) }}", 22, **half),
    )


def test_float16_within_its_budget_agrees():
    layers = " ".join(f"m{n} = MatMul(t{n}, w) t{n + 1} = Tanh(m{n})" for n in range(12))
    sides = narrowed(f"t0 = Neg(h) {layers} r = Neg(t12)", w=normal(8, 8, seed=1) / 3)
    comparison = irviz.compare(*sides, {"x": normal(8, 8)})
    assert comparison.first is None
    assert comparison.outputs[0].error.relative > 1e-4


@pytest.mark.parametrize(
    ("body", "scale", "culprit"),
    [
        ("a = Abs(h) s = Mul(a, a) r = Sqrt(s)", 300, "s"),
        ("a = Abs(h) s = Mul(a, a) r = Sqrt(s)", 1e-4, "s"),
        ("s = Add(h, big) r = Sub(s, big)", 0.3, "r"),
    ],
    ids=["overflow", "underflow", "cancellation"],
)
def test_what_float16_spoils_is_precision(body, scale, culprit):
    sides = narrowed(body, big=2000.0)
    assert verdict(irviz.compare(*sides, {"x": scale * normal(8, 8)})) == ("precision", culprit)


def test_a_change_that_is_absorbed_at_the_cost_of_digits_is_precision():
    a, b = (square("m = Add(x, k) y = Softmax(m)", k=k) for k in (0, 2e4))
    assert verdict(irviz.compare(a, b, {"x": normal(8, 8) / 1000})) == ("precision", "m")


def test_a_dump_may_sum_in_another_order_but_not_be_wrong():
    x, w = normal(4, 4096), normal(4096, 4, seed=1)
    product = model("(float[4,4096] x) => (float[4,4] y) { y = MatMul(x, w) }", w=w)
    one_by_one = np.cumsum(x[:, :, None] * w, axis=1, dtype="float32")[:, -1]
    assert irviz.compare({"x": x, "y": one_by_one}, product).first is None
    short = x[:, 1:] @ w[1:]
    assert verdict(irviz.compare({"x": x, "y": short}, product)) == ("logic", "y")


def test_a_faint_change_of_a_weight_is_not_absorbed_by_a_fused_user():
    weight, last = normal(8, 8, seed=1), normal(8, 8, seed=2)
    changed = weight.copy()
    changed[3, 5] *= 1.0001
    plain = "t = MatMul(x, w) s = Sigmoid(t) u = Mul(t, s) y = MatMul(u, v)"
    respelt = (
        "t = MatMul(x, w) n = Neg(t) e = Exp(n) d = Add(e, one) u = Div(t, d) y = MatMul(u, v)"
    )
    feed, reference = {"x": normal(8, 8)}, square(plain, w=weight, v=last)
    right, wrong = (square(respelt, w=w, v=last, one=1) for w in (weight, changed))
    assert verdict(irviz.compare(reference, right, feed)) is None
    comparison = irviz.compare(reference, wrong, feed)
    assert verdict(comparison) == ("logic", "t")
    assert not comparison.outputs[0].error.agrees


@pytest.mark.parametrize(("shift", "expected"), [(1.5, None), (100, ("precision", "t"))])
def test_a_shift_before_a_softmax_is_absorbed_unless_it_costs_digits(shift, expected, tmp_path):
    a, b = (square("t = Add(x, c) y = Softmax(t)", c=c) for c in (0.5, shift))
    comparison = irviz.compare(a, b, {"x": normal(8, 8)})
    assert verdict(comparison) == expected
    if expected:
        comparison.first.save(tmp_path / "case")
        assert (tmp_path / "case" / "repro.py").exists()


def test_subnormal_numbers_round_more_coarsely():
    weight, third = normal(8, 8, seed=1), np.float16(1 / 3)
    a = square("p = Mul(x, x) y = MatMul(p, w)", "float16", w=weight)
    body = "p = Mul(x, x) q = Mul(p, c) y = MatMul(q, w)"
    b = square(body, "float16", w=weight / third, c=third)
    comparison = irviz.compare(a, b, {"x": (1e-3 * normal(8, 8)).astype(np.float16)})
    assert comparison.outputs[0].error.relative > 0.01
    assert verdict(comparison) is None
