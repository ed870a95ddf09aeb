import pytest
from onnx import parser

import irviz
from irviz import relay, text

HEADER = '<ir_version: 9, opset_import: ["": 18, "mine": 1]>'


def load(graph):
    return irviz.load(parser.parse_model(HEADER + graph))


def chain(mod, cause):
    exprs = text.number(mod).exprs
    return [exprs[id_].span.tensor or exprs[id_].name_hint for id_ in cause.ids]


def test_each_symbol_is_traced_to_its_input_even_through_shape_arithmetic():
    mod = load("""g (float[batch, 3] x, float[length] t) => (float[?, ?] y)
        <int64[1] one = {1}, int64[1] zero = {0}> {
        rows = Slice(x, zero, one, one)
        size = Shape(t)
        target = Concat<axis = 0>(one, size)
        y = Expand(rows, target) }""")
    batch, length = irviz.why_dynamic(mod, "y").causes
    assert (batch.kind, batch.name, chain(mod, batch)) == ("input", "x", ["y", "rows", "x"])
    assert chain(mod, length) == ["y", "target", "size", "t"]
    assert "dims={'length': ...}" in str(irviz.why_dynamic(mod, "y"))
    assert irviz.why_dynamic(mod, "y", axis=-1).causes == [length]


def test_a_data_dependent_op_is_the_cause_even_behind_a_dynamic_input():
    mod = load("""g (float[n] x) => (float[?, ?] y) {
        positive = Relu(x)
        found = NonZero(positive)
        y = Cast<to = 1>(found) }""")
    (cause,) = irviz.why_dynamic(mod, "y").causes
    assert (cause.kind, chain(mod, cause)) == ("data", ["y", "found"])
    assert "depends on data" in cause.advice


def test_a_shape_taken_from_an_inputs_values_depends_on_data():
    mod = load("""g (float[6] x, int64[2] target) => (float[?, ?] y) {
        size = Abs(target)
        shaped = Reshape(x, size)
        y = Relu(shaped) }""")
    (cause,) = irviz.why_dynamic(mod, "y").causes
    assert (cause.kind, chain(mod, cause)) == ("data", ["y", "shaped"])


def test_an_unknown_op_is_named():
    mod = load("g (float[2] x) => (float[?] y) { odd = mine.Odd(x)  y = Relu(odd) }")
    (cause,) = irviz.why_dynamic(mod, "y").causes
    assert cause.kind == "untyped"
    assert "onnx.mine.Odd" in cause.advice


@pytest.mark.parametrize(("size", "kind"), [(3, "unfolded"), (relay.Any(), "input")])
def test_a_dynamic_op_is_blamed_only_if_its_shape_is_already_known(size, kind):
    x, like = relay.var("x", shape=(6,)), relay.var("like", shape=(size, 2))
    (cause,) = irviz.why_dynamic(relay.exp(relay.reshape(x, relay.shape_of(like))), 2).causes
    assert (cause.kind, cause.ids) == (kind, [2, 1] if kind == "unfolded" else [2, 1, 0, 4])


def test_a_fixed_shape_has_no_cause():
    answer = irviz.why_dynamic(relay.sum(relay.var("x", shape=("n",))), 0)
    assert (answer.causes, str(answer)) == ([], "%0 is float32: its shape is fixed")


def test_a_long_chain_is_traced_whole_and_printed_short():
    v = relay.var("v")
    expr = v
    for _ in range(5000):
        expr = relay.exp(expr)
    answer = irviz.why_dynamic(relay.Let(v, relay.var("x", shape=(relay.Any(),)), expr), 4998)
    assert (len(answer.ids), answer.causes[0].name) == (5001, "x")
    assert len(str(answer).splitlines()) < 15
