import pytest
from onnx import parser

import irviz
from irviz import relay


@pytest.mark.parametrize(
    ("grow", "steps", "reason"),
    [
        (lambda x: relay.Tuple([x, x]), 60, "nested parts"),
        (lambda x: relay.Tuple([x]), 3_000, "nests more than"),
        (lambda x: relay.Function([], x), 3_000, "nests more than"),
        (lambda x: relay.concatenate([x, x], 0), 200, "dimension past the limit"),
        (lambda x: relay.expand_dims(x, 0), 100, "dimensions, and the limit"),
    ],
)
def test_a_type_that_grows_at_every_step_is_refused(grow, steps, reason):
    expr = relay.var("x", shape=(2,))
    for _ in range(steps):
        expr = grow(expr)
    with pytest.raises(irviz.IRVizError, match=reason):
        irviz.types(relay.Tuple([expr]))


def test_nested_loops_that_each_widen_a_type_are_typed():
    nodes = "w0 = Concat<axis=0>(v0, v0)"
    for i in range(1, 25):
        inputs = f"int64 i{i}, bool c{i}, v{i - 1}"
        body = f"b ({inputs}) => (d{i}, w{i - 1}) {{ d{i} = Identity(c{i}) {nodes} }}"
        nodes = f's{i} = Constant<value_floats=[1.0]>() w{i} = Loop(n, "", s{i}) <body = {body}>'
    header = '<ir_version: 10, opset_import: ["" : 20]>'
    model = parser.parse_model(f"{header} g (int64 n) => (w24) {{ {nodes} }}")
    assert str(irviz.types(irviz.load(model))["w24"]) == "Tensor[(?), float32]"
