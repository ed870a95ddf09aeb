import pytest

import irviz
from irviz.ir import Function, post_order, structural_equal
from irviz.relay import transform
from irviz.relay.dataflow_pattern import is_op, wildcard
from tests.passes.helpers import assert_same_values, module

ADD = is_op("add")(wildcard(), wildcard())
ADD_RELU = is_op("nn.relu")(ADD)
PROGRAM = "add(nn.relu(add(%x, exp(%x))), sum(%x))"


def composites(mod):
    functions = [node for node in post_order(mod["main"].body) if isinstance(node, Function)]
    return sorted(function.attrs["Composite"] for function in functions)


def test_one_entry_is_a_partition():
    mod = module(PROGRAM)
    merged = transform.MergeComposite([("add_relu", ADD_RELU)])(mod)
    expected = irviz.IRModule.from_expr(ADD_RELU.partition(mod["main"], {"Composite": "add_relu"}))
    assert structural_equal(transform.InferType()(merged), transform.InferType()(expected))
    assert_same_values(mod, merged)


@pytest.mark.parametrize(
    ("table", "found"),
    [
        ([("add_relu", ADD_RELU), ("add", ADD)], ["add", "add_relu"]),
        ([("add", ADD), ("add_relu", ADD_RELU)], ["add", "add"]),
        ([("shift", ADD, lambda call: call.args[1].checked_type.shape == ())], ["shift"]),
    ],
)
def test_earlier_entries_win_and_checks_see_types(table, found):
    assert composites(transform.MergeComposite(table)(module(PROGRAM))) == found


def test_an_entry_without_a_name_is_refused():
    with pytest.raises(irviz.IRVizError, match=r"expected \(name, pattern\)"):
        transform.MergeComposite([ADD])
