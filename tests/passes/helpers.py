"""Short ways to write a program, and to see what a pass made of it."""

import numpy as np

import irviz
from irviz import relay, text
from irviz.ir import Call, Op, post_order

MATRIX = "Tensor[(2, 3), float32]"


def module(body, params=f"%x: {MATRIX}", constants=(), others=""):
    table = {"relay.Constant": [relay.const(np.asarray(array)) for array in constants]}
    return text.parse(f"{others}\ndef @main({params}) {{ {body} }}", init_meta_table=table)


def op_names(mod):
    nodes = post_order(mod["main"])
    return [n.op.name for n in nodes if isinstance(n, Call) and isinstance(n.op, Op)]


def assert_same_values(before, after, feed=None, **tolerances):
    feed = irviz.sample_inputs(before) if feed is None else feed
    tolerances = {"rtol": 1e-4, "atol": 1e-5} | tolerances
    for found, wanted in zip(irviz.run(after, feed), irviz.run(before, feed), strict=True):
        np.testing.assert_allclose(found, wanted, strict=True, **tolerances)
