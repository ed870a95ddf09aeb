import subprocess
import sys

import numpy as np
import onnx.parser
import onnxruntime
import pytest

import irviz
from irviz import relay

CONSTANTS = """<float zero={0}, float one={1}, float big={1e30}, float[4] mask={-inf,0,0,0},
    int64[1] first={1}, int64[1] end={4}, int64 five={5}, bool yes={1}>"""
X = np.float32([0, 1, 2, 3])


def model(body, extra=""):
    head = '<ir_version: 9, opset_import: ["": 18, "local": 1]> g (float[4] x) => (y)'
    return onnx.parser.parse_model(f"{head} {CONSTANTS} {{ {body} }} {extra}")


def is_finite_in_onnx_runtime(proto, x):
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    return bool(np.isfinite(session.run(None, {"x": x})[0]).all())


BUCKETS = "l = Log(x) i = Cast<to=7>(l) m = Min(i, five) a = Cast<to=1>(m)"
DISCARD = "is_zero = Equal(x, zero) kept = Where(is_zero, x, a)"


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        (f"a = Log(x) {DISCARD} y = Neg(kept)", None),
        (f"{BUCKETS} {DISCARD} y = Neg(kept)", None),
        ("a = Div(x, x) y = Slice(a, first, end)", None),
        ("a = Div(x, x) bad = IsNaN(a) y = Where(bad, zero, a)", None),
        ("a = Log(x) y = Softmax(a)", None),
        ("a = Div(x, x) y = RandomNormalLike(a)", None),
        ("a = Div(x, x) r = RandomUniformLike(a) n = Neg(r) y = Sqrt(n)", "y"),
        ("a = Log(x) s = Shape(a) y = Cast<to=1>(s)", None),
        ("a = Log(x) low = Less(x, one) y = Where(low, a, x)", "a"),
        (f"a = Log(x) {DISCARD} b = Mul(kept, big) c = Mul(b, big) y = Neg(c)", "c"),
        ("a = Add(x, mask) d = Sub(x, one) y = Div(a, d)", "y"),
        ("a = Add(x, mask) d = Sub(x, one) e = Abs(d) l = Log(e) y = Add(a, l)", "l"),
        ("a = Add(x, mask) y = Mul(a, zero)", "y"),
        ("a = Div(x, x) b = Log(x) s = Add(a, b) y = ReduceSum(s)", "a"),
        ("a = Div(one, x) t = Tanh(a) n = Neg(t) y = Sqrt(n)", "y"),
    ],
)  # fmt: skip
def test_the_culprit_is_the_one_whose_elements_spoil_the_output(body, culprit):
    proto = model(body)
    assert is_finite_in_onnx_runtime(proto, X) == (culprit is None)
    finding = irviz.find_nan(proto, {"x": X})
    assert (finding and finding.name) == culprit


@pytest.mark.parametrize(
    "rest",
    [
        "y = ArgMax(a)",
        "y = NonZero(a)",
        "v, y = TopK(a, first)",
        "y = Cast<to=7>(a)",
        "y = Greater(a, big)",
        "i = Cast<to=7>(a) f = Cast<to=1>(i) y = ReduceMean(f)",
        "s = ReduceSum(a) c = Less(s, zero) y = If<then_branch = t () => (p) { p = Neg(x) },"
        "else_branch = e () => (q) { q = Abs(x) }>(c)",
    ],
)
def test_a_nan_that_ends_finite_is_still_found(rest):
    finding = irviz.find_nan(model(f"a = Div(x, x) {rest}"), {"x": X})
    assert finding.name == "a"
    assert "NaN in 1 of 4 elements" in finding.reason
    assert "is finite" in finding.reason


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ("e = Exp(x) y = Log(e)", None),
        ("e = Exp(x) s = Add(e, e) y = Div(e, s)", None),
        ("e = Exp(x) l = Log(e) n = Neg(l) m = Mul(n, big) y = Mul(m, big)", "y"),
        ("s = Add(x, x) e = Exp(s) y = Log(e)", "y"),
    ],
)
def test_a_subnormal_is_no_zero(body, culprit):
    proto, x = model(body), np.float32([-90, -1, -2, -3])
    assert is_finite_in_onnx_runtime(proto, x) == (culprit is None)
    finding = irviz.find_nan(proto, {"x": x})
    assert (finding and finding.name) == culprit


def loop(body, rest="y = Identity(last)"):
    return f"""last, rows = Loop<body = b (int64 i, bool go, float[4] v) => (bool on, float[4] w,
        float[4] row) {{ on = Identity(go) {body} }}>(five, yes, x) {rest}"""


SCAN = """y = Scan<num_scan_inputs=1, body = b (float v) => (float w) {{ {} }}>({})"""


@pytest.mark.parametrize(
    ("body", "culprit", "trips"),
    [
        (loop("f = Cast<to=1>(i) d = Sub(f, one) w = Div(v, d) row = Neg(v)"), "w", (1,)),
        (loop("w = Mul(v, big) row = Neg(v)"), "w", (1,)),
        (loop("w = Neg(v) row = Sqrt(v)"), None, None),
        (loop("w = Neg(v) row = Sqrt(v)", "y = Identity(rows)"), "row", (1,)),
        (SCAN.format("d = Sub(one, v) w = Sqrt(d)", "x"), "w", (2,)),
        ("a = Div(x, x) " + SCAN.format("w = Neg(v)", "a"), "a", ()),
        (
            "y = If<then_branch = t () => (p) { n = Neg(x) r = Sqrt(n) p = Abs(r) },"
            "else_branch = e () => (q) { q = Log(x) }>(yes)",
            "r",
            (),
        ),
        (
            f"a = Log(x) y = If<then_branch = t () => (kept) {{ {DISCARD} }},"
            "else_branch = e () => (q) { q = Neg(a) }>(yes)",
            None,
            None,
        ),
    ],
)
def test_the_inner_node_and_its_trip_are_named(body, culprit, trips):
    finding = irviz.find_nan(model(body), {"x": X})
    assert (finding and finding.name, finding and finding.trips) == (culprit, trips)


def test_a_node_in_a_function_is_named_shown_and_reproduced(tmp_path):
    function = (
        '<domain: "local", opset_import: ["": 18]> Root (v) => (w) { r = Sqrt(v) w = Neg(r) }'
    )
    proto = model("a = local.Root(x) y = local.Root(a)", function)
    finding = irviz.find_nan(proto, {"x": X})
    assert (finding.name, finding.id, finding.function != "main") == ("r", 0, True)
    np.testing.assert_array_equal(irviz.show(finding).inputs["x"], X)
    script = finding.save(tmp_path)
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert (ran.returncode, "3 of 4 elements" in ran.stdout) == (1, True)


def test_a_recursive_function_counts_its_trips():
    mod = relay.parse("""def @down(%v: float32) -> float32 {
        %root = sqrt(%v);
        if (greater(%v, -1f)) { add(%root, @down(subtract(%v, 1f))) } else { %root }
    }
    def @main(%x: float32) { @down(%x) }""".replace("%root", "%0"))  # fmt: skip
    finding = irviz.find_nan(mod, {"x": 2.0})
    assert (finding.function, finding.trips) == ("down", (3,))


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_an_input_that_is_not_finite_is_named(special, tmp_path):
    finding = irviz.find_nan(model("y = Neg(x)"), {"x": np.float32([1, special, 2, 3])})
    assert (finding.name, "already holds" in finding.reason) == ("x", True)
    assert finding.save(tmp_path).exists()


def test_a_mask_that_reaches_an_output_is_pointed_out():
    with pytest.warns(UserWarning, match="an output holds -Inf"):
        assert irviz.find_nan(model("y = Add(x, mask)"), {"x": X}) is None


def test_a_body_that_cannot_run_proves_no_absence():
    with pytest.raises(irviz.IRVizError, match="Mystery"):
        irviz.find_nan(model(loop("w = local.Mystery(v) row = Neg(v)")), {"x": X})
