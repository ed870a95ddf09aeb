import json
import re

import numpy as np
import pytest

import irviz
from irviz import relay, text
from irviz.ir import Constant, post_order
from irviz.relay.build_module import bind_params_by_name
from tests.support.reference import DATA, cases, tensor

DIFFERENCES = json.loads((DATA / "relay" / "differences.json").read_text(encoding="utf-8"))


def parse(source, constants):
    table = {"relay.Constant": [relay.const(tensor(record)) for record in constants]}
    return text.parse(source, init_meta_table=table)


def transformed(case):
    mod = parse(case["source"], case["constants"])
    params = {name: tensor(record) for name, record in (case["params"] or {}).items()}
    mod["main"] = bind_params_by_name(mod["main"], params)
    for step in case["passes"]:
        mod = getattr(relay.transform, step["name"])(**step["args"])(mod)
    return mod


def renumbered(source):
    """ToANormalForm's variables, named in the order in which the text meets them."""
    names = {}
    return re.sub(r"%x_\d+", lambda found: names.setdefault(found[0], f"%t{len(names)}"), source)


def assert_same_constants(mod, case):
    expected = parse(case["expected"], case["expected_constants"])
    for name, function in expected.items():
        found, wanted = (
            [child.array for n in post_order(f) for child in n.children if type(child) is Constant]
            for f in (mod[name], function)
        )
        for ours, theirs in zip(found, wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


def assert_no_worse(mod, case):
    """An allowed difference: not TVM's text, no more dynamic than it, and the same values."""
    assert str(mod) != case["expected"]
    for mark in ("?", "dyn.", "shape_of"):
        assert str(mod).count(mark) <= case["expected"].count(mark)
    feed = irviz.sample_inputs(mod)
    theirs = irviz.run(parse(case["expected"], case["expected_constants"]), feed)
    for found, wanted in zip(irviz.run(mod, feed), theirs, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize("case", cases("passes"))
def test_result_is_what_tvm_gave(case):
    mod = transformed(case)
    if case["id"] in DIFFERENCES:
        assert_no_worse(mod, case)
    else:
        assert renumbered(str(mod)) == renumbered(case["expected"])
        assert_same_constants(mod, case)
    if "outputs" in case:
        feed = {name: tensor(record) for name, record in case["inputs"].items()}
        for found, wanted in zip(irviz.run(mod, feed), case["outputs"], strict=True):
            np.testing.assert_allclose(found, tensor(wanted), rtol=1e-4, atol=1e-5, strict=True)
