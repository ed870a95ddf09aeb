"""Passes over the small CNN: one that is sound, one with a bug, and one that raises."""

from onnx import helper

import irviz
from tests.support.onnx_models import parse_model
from tests.view.models import small_cnn


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == name)


@irviz.onnx_pass
def add_identity(model):
    """Puts an Identity after the first Relu, which shifts every later ID."""
    identity = helper.make_node("Identity", ["rectified"], ["active"], "/stem/Identity")
    node_named(model, "/stem/Relu").output[0] = "rectified"
    model.graph.node.insert(2, identity)


@irviz.onnx_pass
def wrong_activation(model):
    node_named(model, "/block/Tanh").op_type = "Sigmoid"


def give_up(mod):
    raise ValueError("<b>no layout</b> fits")


def cnn():
    """Without the output that is NaN."""
    model = small_cnn()
    del model.graph.node[-1], model.graph.output[-1]
    return model


def with_sigmoid():
    model = cnn()
    node_named(model, "/block/Tanh").op_type = "Sigmoid"
    return model


def buggy_trace():
    return irviz.trace(cnn(), [add_identity, wrong_activation, give_up])


def doubling_loop(limit):
    """Six trips that each double a vector, then clip it at `limit` in a local function."""
    return parse_model(
        f"""g (float[2] x) => (float[2] y) <int64 n = {{6}}> {{
          y = Loop(n, "", x) <body = step (int64 i, bool go, float[2] v) => (on, w) {{
            on = Identity(go)
            twice = Add(v, v)
            w = local.Cap(twice) }}> }}
        <domain: "local", opset_import: ["" : 18]>
        Cap (a) => (capped) {{
          top = Constant <value_float = {limit:.1f}> ()
          capped = Min(a, top) }}""",
        imports=', "local" : 1',
    )
