"""Random nodes stay in the graph, and each one, on each trip, draws its own numbers."""

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from tests.support.onnx_models import parse_model

FEED = {"x": np.ones(64, "float32")}


def dropouts_left(transform, training):
    model = parse_model(f"""
        g () => (float[4] y) <float[4] w = {{1, 2, 3, 4}}, bool training = {{{training}}}> {{
            a = Dropout(w, , training) b = Dropout(w, , training) y = Sub(a, b) }}""")
    nodes = to_model(transform(irviz.load(model))).graph.node
    return [node.op_type for node in nodes].count("Dropout")


@pytest.mark.parametrize(
    ("transform", "in_inference"),
    [(relay.transform.FoldConstant(), 0), (relay.transform.EliminateCommonSubexpr(), 1)],
)
def test_dropout_is_folded_and_merged_only_outside_training(transform, in_inference):
    assert dropouts_left(transform, 1) == 2
    assert dropouts_left(transform, 0) == in_inference


@pytest.mark.parametrize("attributes", ["", "<seed = 1.0>"])
def test_each_trip_of_nested_loops_draws_anew(attributes):
    model = parse_model(f"""
        g (float[64] x) => (float[2,2,64] y) <int64 n = {{2}}> {{
            y = Loop(n, "") <body = outer (int64 i, bool c) => (bool d, float[2,64] rows) {{
                d = Identity(c)
                rows = Loop(n, "") <body = inner (int64 j, bool e) => (bool f, float[64] row) {{
                    f = Identity(e) row = RandomNormalLike{attributes}(x) }}> }}> }}""")
    (draws,) = irviz.run(irviz.load(model), FEED)
    assert len(np.unique(draws)) == draws.size
    np.testing.assert_array_equal(irviz.run(irviz.load(model), FEED)[0], draws)


def test_each_call_of_a_local_function_draws_anew():
    text = """
        g (float[N] x) => (float[N] a, float[N] b) { a = local.Noise(x) b = local.Noise(x) }
        <domain: "local", opset_import: ["" : 18]> Noise (v) => (w) { w = RandomNormalLike(v) }"""
    model = parse_model(text, imports=', "local" : 1')
    module = irviz.load(model)
    for version in (module, irviz.make_static(module, dims={"N": 64})):
        first, second = irviz.run(version, FEED)
        assert (first != second).all()
    assert to_model(module) == model
