import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from onnx import parser

import irviz
from irviz import relay
from irviz.ir import assert_structural_equal, post_order
from tests.support.programs import programs

ONNX = """<ir_version: 10, opset_import: ["" : 20]>
g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Add(x, w) }"""


def reloaded(value):
    return pickle.loads(pickle.dumps(value))


@given(programs())
def test_a_typed_module_comes_back_equal_with_nodes_of_its_own(program):
    mod = relay.transform.InferType()(program.module)
    again = reloaded(mod)
    assert_structural_equal(again, mod)
    assert str(again) == str(mod)
    old, new = ({node.lineage for node in post_order(m["main"])} for m in (mod, again))
    assert old.isdisjoint(new)


def test_a_long_chain_comes_back_and_shares_its_variable():
    x = result = relay.var("x", shape=("n", relay.Any()))
    for _ in range(5_000):
        result = relay.exp(result)
    function, variable = reloaded((relay.Function([x], result), x))
    assert function.params == (variable,)
    assert_structural_equal(function, relay.Function([x], result))


def test_an_onnx_model_is_pickled_only_once_it_is_relay():
    model = parser.parse_model(ONNX)
    with pytest.raises(irviz.IRVizError, match=r"use irviz\.save"):
        pickle.dumps(irviz.load(model))
    mod = reloaded(relay.frontend.from_onnx(model)[0])
    np.testing.assert_array_equal(irviz.run(mod, {"x": np.float32([1, 1])}), [[2, 3]])


def test_a_deep_copy_changes_apart_from_its_original():
    mod = irviz.load(parser.parse_model(ONNX))
    other = copy.deepcopy(mod)
    other["extra"] = other["main"]
    assert "extra" not in mod
    assert_structural_equal(other["main"], mod["main"])
