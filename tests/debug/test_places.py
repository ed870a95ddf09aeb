"""A divergence names the node that made it: in a body, behind a layout, among integers."""

import weakref

import numpy as np
import onnx.parser
import pytest

import irviz
from irviz import relay
from irviz.debug import engine
from irviz.runtime.stepper import Stepper
from tests.debug.graphs import model, normal, verdict


def loop(limit, type_="float"):
    """Doubles `x` six times, but clips it at `limit`."""
    return model(
        f"""({type_}[2] x) => ({type_}[2] y) <int64 n = {{6}}, bool go = {{1}}> {{
        y = Loop(n, go, x) <body = b (int64 i, bool c, {type_}[2] v) => (bool d, {type_}[2] w) {{
            d = Identity(c) twice = Add(v, v) capped = Min(twice, cap) w = Abs(capped) }}> }}""",
        cap=np.array(limit, "float32" if type_ == "float" else type_),
    )


def test_a_fault_in_a_loop_has_its_node_and_trip():
    first = irviz.compare(loop(1000), loop(10), {"x": np.float32([1, 0.5])}).first
    assert (first.kind, first.name, first.trips) == ("logic", "capped", (3,))
    assert "on trip 3" in str(first)


def test_a_loop_in_float16_agrees_until_it_overflows():
    sides = loop(np.inf), loop(np.inf, "float16")
    assert irviz.compare(*sides, {"x": np.float32([1.001, 0.3])}).first is None
    first = irviz.compare(*sides, {"x": np.float32([10000.3, 1])}).first
    assert (first.kind, first.name, first.trips) == ("precision", "twice", (2,))


def test_a_fault_in_nested_scans_has_both_trips():
    def scans(op):
        return model(f"""(float[3,4] x) => (float[3,4] y) {{
        y = Scan<num_scan_inputs=1, body = rows (float[4] row) => (float[4] out) {{
            out = Scan<num_scan_inputs=1, body = items (float v) => (float w) {{
                t = {op}(v) w = Exp(t) }}>(row) }}>(x) }}""")

    x = np.abs(normal(3, 4))
    x[1, 2] = -1
    first = irviz.compare(scans("Relu"), scans("Abs"), {"x": x}).first
    assert (first.name, first.trips) == ("t", (1, 2))


def test_a_fault_in_a_function_names_the_function():
    def calling(op):
        return onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 18, "my": 1]>
        g (float[4] x) => (float[4] y) {{ a = my.Block(x) y = Neg(a) }}
        <domain: "my", opset_import: ["": 18]>
        Block (v) => (w) {{ e = Exp(v) t = {op}(e) w = Add(t, v) }}""")

    comparison = irviz.compare(calling("Tanh"), calling("Sin"), {"x": normal(4)})
    first = comparison.first
    assert (first.name, first.trips) == ("t", ())
    node = irviz.text.number(comparison.module, first.function).exprs[first.id]
    assert node.op.name == "onnx.Sin"


def test_a_fault_in_a_function_that_calls_itself_has_its_trip():
    def growing(cap):
        return relay.parse(f"""#[version = "0.0.5"]
        def @grow(%n: int32, %v: float32) -> float32 {{
            if (less(%n, 6)) {{ @grow(add(%n, 1), minimum(add(%v, %v), {cap}f)) }} else {{ %v }} }}
        def @main(%x: float32) {{ @grow(0, %x) }}""")

    first = irviz.compare(growing(1000), growing(10), {"x": np.float32(1)}).first
    assert ("minimum" in str(first), first.function, first.trips) == (True, "grow", (3,))


@pytest.mark.parametrize("rework", [relay.transform.FuseOps(2), relay.transform.ToANormalForm()])
def test_a_fault_is_found_in_a_function_or_a_let_that_only_one_side_has(rework):
    def program(op):
        text = f"%0 = exp(%x); %1 = {op}(%0, %x); %2 = nn.softmax(%1); tanh(%2)"
        return relay.parse(
            f'#[version = "0.0.5"]\ndef @main(%x: Tensor[(8), float32]) {{ {text} }}'
        )

    feed = {"x": normal(8)}
    assert irviz.compare(program("add"), rework(program("add")), feed).first is None
    assert "= subtract(" in str(
        irviz.compare(program("add"), rework(program("subtract")), feed).first
    )


def test_the_node_that_overflows_is_named_though_it_has_no_counterpart():
    naive = "e = Exp(x) s = ReduceSum(e) y = Div(e, s)"
    a, b = (
        model(f"(float[8] x) => (float[8] y) {{ {body} }}") for body in ("y = Softmax(x)", naive)
    )
    assert verdict(irviz.compare(a, b, {"x": np.arange(8) * 20.0})) == ("precision", "e")


def test_a_narrower_integer_that_wraps_is_precision():
    narrow = "c = Cast<to=6>(x) m = Mul(c, c) y = Cast<to=7>(m)"
    a, b = (
        model(f"(int64[2] x) => (int64[2] y) {{ {body} }}") for body in ("y = Mul(x, x)", narrow)
    )
    assert irviz.compare(a, b, {"x": [2, 100]}).first is None
    assert verdict(irviz.compare(a, b, {"x": [2, 10**5]})) == ("precision", "m")


def test_a_bug_in_a_quantised_model_comes_before_the_quantisation():
    head = "(float[8] x) => (float[8] y)"
    body = "a = Tanh(x) q = QuantizeLinear(a, s, z) d = DequantizeLinear(q, s, z) y = {}(d)"
    exact, coding = (
        model(head + "{ a = Tanh(x) y = Sin(a) }"),
        {"s": np.float32(0.01), "z": np.int8(0)},
    )
    for op, expected in ("Sin", ("precision", "d")), ("Atan", ("logic", "y")):
        quantised = model(f"{head} {{ {body.format(op)} }}", **coding)
        assert verdict(irviz.compare(exact, quantised, {"x": normal(8)})) == expected


def test_an_argmax_hides_nothing_in_a_dump():
    x = normal(8)
    ours = model("(float[8] x) => (int64[1] y) { a = Add(x, x) y = ArgMax(a) }")
    dump = {"x": x, "a": 3 * x, "y": np.array([x.argmax()])}
    assert verdict(irviz.compare(dump, ours)) == ("logic", "a")


def test_a_new_node_that_its_user_was_changed_to_suit_is_innocent():
    head, w = "(float[8,8] x) => (float[8,8] y)", normal(8, 8, seed=1)
    wrong = 3 * w
    wrong[3, 4] *= 10
    a = model(head + "{ y = MatMul(x, w) }", w=w)
    b = model(head + "{ s = Div(x, k) y = MatMul(s, w) }", k=np.float32(3), w=wrong)
    assert verdict(irviz.compare(a, b, {"x": normal(8, 8)})) == ("logic", "y")


def test_a_new_node_that_an_earlier_layer_vouches_for_is_innocent():
    head = "(float[8,8] x) => (float[8,8] y)"
    a = model(head + "{ m = Abs(x) a = Sub(x, m) t = Tanh(a) y = Sub(t, m) }")
    layers = "a = Add(x, n) t = Tanh(a) wrong = Sin(t) y = Add(wrong, n)"
    b = model(f"{head} {{ s = Sign(x) v = Neg(x) n = Mul(s, v) {layers} }}")
    first = irviz.compare(a, b, {"x": normal(8, 8)}).first
    ids = irviz.text.number(first.module)
    assert {ids.exprs[id_].span.tensor for id_ in (first.id, *first.inserted)} <= {"wrong", "y"}


def image(body):
    return model(f"(float[1,4,4,4] x) => (float[1,4,4,4] y) {{ {body} }}")


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        ("a = Relu(x) new = Neg(a) b = Tanh(new) y = Softmax<axis=1>(b)", "new"),
        (
            "a = Relu(x) b = Tanh(a) new = Transpose<perm=[0,2,1,3]>(b) y = Softmax<axis=1>(new)",
            "new",
        ),
        ("a = Identity(x) b = Tanh(a) y = Softmax<axis=1>(b)", "a"),
        ("b = Tanh(x) y = Softmax<axis=1>(b)", "b"),
        ("t = {} a = Relu(t) b = Tanh(a) s = Softmax<axis=3>(b) y = {}(s)", None),
        ("t = {} a = Relu(t) b = Tanh(a) s = Softmax<axis=1>(b) y = {}(s)", "s"),
        ("t = {} a = Relu(t) b = Sin(a) s = Softmax<axis=3>(b) y = {}(s)", "b"),
        (
            "t = {} a = Relu(t) b = Tanh(a) s = Softmax(b) y = Transpose<perm=[0,3,2,1]>(s)",
            "y",
        ),
    ],
)
def test_the_node_that_changed_is_blamed(body, culprit):
    right = image("a = Relu(x) b = Tanh(a) y = Softmax<axis=1>(b)")
    wrong = image(body.format("Transpose<perm=[0,2,3,1]>(x)", "Transpose<perm=[0,3,1,2]>"))
    comparison = irviz.compare(right, wrong, {"x": normal(1, 4, 4, 4)})
    assert verdict(comparison) == (culprit and ("logic", culprit))


def test_a_wrong_transpose_is_blamed_and_not_its_users():
    body = "t = Transpose<perm=[{}]>(x) a = Relu(t) y = MatMul(a, x)"
    sides = image(body.format("0,2,1,3")), image(body.format("0,2,3,1"))
    assert verdict(irviz.compare(*sides, {"x": normal(1, 4, 4, 4)})) == ("logic", "t")


def test_a_wrong_transpose_is_blamed_before_a_node_that_was_rewritten_too():
    start = "t = Transpose<perm=[{}]>(x) "
    b = image(start.format("0,2,3,1") + "n = Neg(x) y = Sum(n, t, n, x)")
    a = image(start.format("0,2,1,3") + "y = Sub(t, x)")
    assert verdict(irviz.compare(a, b, {"x": normal(1, 4, 4, 4)})) == ("logic", "t")


def quantised_layers(wrong=None):
    """Two matrix products on bytes, and the float model that they stand for."""
    weights = {"w1": normal(8, 8, seed=1) / 3, "w2": normal(8, 8, seed=2) / 3}
    head = "(float[8,8] x) => (float[8,8] y)"
    exact = model(head + "{ a = MatMul(x, w1) b = MatMul(a, w2) y = Neg(b) }", **weights)
    codes = {f"q{name}": np.rint(w / 0.01).astype("int8") for name, w in weights.items()}
    scales = {name: np.float32(0.02 if name == wrong else 0.01) for name in ("s1", "s2")}
    body = """qx = QuantizeLinear(x, s, z)
        qa = QLinearMatMul(qx, s, z, qw1, s1, z, s, z)
        qb = QLinearMatMul(qa, s, z, qw2, s2, z, s, z)
        d = DequantizeLinear(qb, s, z) y = Neg(d)"""
    return exact, model(f"{head} {{ {body} }}", s=np.float32(0.04), z=np.int8(0), **codes, **scales)


def test_quantised_integers_pair_with_floats_through_their_scales():
    x = normal(8, 8)
    comparison = irviz.compare(*quantised_layers(), {"x": x})
    assert verdict(comparison) == ("precision", "qx")
    names = {pair.name: pair.reference_name for pair in comparison.pairs.values()}
    assert (names["qa"], names["qb"]) == ("a", "b")
    np.testing.assert_allclose(comparison.tensors("qx")[1], np.rint(x / 0.04) * 0.04, atol=1e-6)
    assert irviz.compare(*quantised_layers(), {"x": x}, rtol=0.2).first is None
    assert irviz.compare(*quantised_layers("s2"), {"x": x}, rtol=0.2).first.name == "qb"


def test_a_dump_under_other_names_pairs_by_value():
    x = normal(16)
    graph = "(float[16] x) => (float[16] y) {{ a = Tanh(x) b = {}(a, x) c = Exp(b) y = Neg(c) }}"
    tensors = [np.tanh(x), np.tanh(x) * x, np.exp(np.tanh(x) * x), -np.exp(np.tanh(x) * x)]
    dump = {"x": x, "labels": np.arange(3), **{f"layer.{n}": t for n, t in enumerate(tensors)}}
    right = irviz.compare(dump, model(graph.format("Mul")))
    assert right.first is None
    assert [pair.reference_name for pair in right.pairs.values()] == [
        f"layer.{n}" for n in range(4)
    ]
    assert "'labels'" in right.unchecked[0]
    assert verdict(irviz.compare(dump, model(graph.format("Add")))) == ("logic", "b")


def test_a_long_chain_is_walked_in_little_memory_and_linear_work(monkeypatch):
    def chain(first):
        body = " ".join(f"t{n + 1} = Sin(t{n})" for n in range(200))
        return model(f"(float[4096] x) => (float[4096] t200) {{ t0 = {first}(x) {body} }}")

    live, most, compute = [], [0], Stepper.compute

    def counted(self, node, operands, watcher=None):
        live.append(weakref.ref(value := compute(self, node, operands, watcher)))
        most[0] = max(most[0], sum(each() is not None for each in live))
        return value

    monkeypatch.setattr(engine, "_RECENT_BYTES", 8 * 4096 * 4)
    monkeypatch.setattr(Stepper, "compute", counted)
    x = normal(4096)
    comparison = irviz.compare(chain("Tanh"), chain("Cos"), {"x": x})
    assert comparison.first.name == "t0"
    assert len(comparison.pairs) == 201
    assert most[0] < 40
    assert len(live) < 10 * 200
    expected = np.sin(np.tanh(x)), np.sin(np.cos(x))
    np.testing.assert_allclose(comparison.tensors("t1"), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        pytest.param(
            "p = MatMul(x, w) s = Add(p, b) y = Relu(s)",
            "here = Gemm(x, w, zeros) y = Relu(here)",
            id="a fused node that lost a part",
        ),
        pytest.param(
            "a = Abs(x) y = Softplus(a)",
            "d = Cast<to=11>(x) a = Abs(d) here = Identity(a) y = Cast<to=1>(here)",
            id="before a cast",
        ),
        pytest.param(
            "s = Div(x, b) y = Neg(s)",
            "d = Cast<to=11>(x) c = Cast<to=11>(b) here = Div(c, d) n = Neg(here) "
            "y = Cast<to=1>(n)",
            id="beside a constant's cast",
        ),
    ],
)
def test_a_fault_inside_a_rewrite_is_not_laid_on_its_innocent_neighbour(right, wrong):
    weights = {"w": normal(4, 4, seed=1), "b": normal(4, seed=2), "zeros": np.zeros(4, "float32")}
    a, b = (model(f"(float[4,4] x) => (float[4,4] y) {{ {t} }}", **weights) for t in (right, wrong))
    assert verdict(irviz.compare(a, b, {"x": normal(4, 4)})) == ("logic", "here")


def test_a_faintly_changed_weight_that_a_body_captures_is_found_in_the_body():
    def looped(weight):
        return model(
            """(float16[4,16] x) => (float16[4,16] y) <int64 n = {3}, bool go = {1}> {
            y = Loop(n, go, x) <body = b (int64 i, bool c, float16[4,16] v)
                => (bool d, float16[4,16] u) { d = Identity(c) p = MatMul(v, w) u = Neg(p) }> }""",
            w=weight,
        )

    weight = normal(16, 16, seed=1, dtype="float16")
    changed = weight.copy()
    changed[2, 3] += 0.1
    feed = {"x": normal(4, 16, dtype="float16")}
    first = irviz.compare(looped(weight), looped(changed), feed).first
    assert (first.name, first.trips) == ("p", (0,))
