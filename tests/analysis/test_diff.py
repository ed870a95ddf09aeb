import random

import numpy as np
import onnx
import pytest
from hypothesis import given

import irviz
from irviz import relay, text
from irviz.ir import Constant, TensorData, TensorType, get_op
from irviz.ir.rewriting import transform
from tests.support.models import model_path
from tests.support.programs import programs
from tests.support.scrambling import scrambled

BASE = """def @main(%x: Tensor[(2, 2), float32], %y: Tensor[(2, 2), float32]) {
    %0 = exp(%x);
    %1 = nn.relu(%0);
    %2 = nn.softmax(%1, axis=0);
    %3 = subtract(%2, %y);
    %4 = multiply(%3, 2f);
    nn.relu(%4)
}"""


def differences(found):
    fields = ("added", "removed", "changed", "retyped")
    return {name: getattr(found, name) for name in fields if getattr(found, name)}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("%x", "%renamed", {}),
        ("axis=0", "axis=1", {"changed": [(2, 2)]}),
        ("%2, %y", "%y, %2", {"changed": [(3, 3)]}),
        ("%2, %y", "%2, %x", {"changed": [(3, 3)]}),
        ("2f", "3f", {"changed": [(8, 8)]}),
        ("exp", "tanh", {"changed": [(0, 0)]}),
        ("softmax(%1", "softmax(%0", {"removed": [1]}),
        ("nn.relu(%4)", "%4", {"removed": [5]}),
        ("%1 = nn.relu(%0)", "%9 = nn.relu(%0); %1 = abs(%9)", {"added": [2]}),
        ("%y: Tensor[(2, 2)", "%y: Tensor[(2)", {"retyped": [(7, 7)]}),
    ],
)
def test_unrelated_programs_are_paired_by_structure(old, new, expected):
    found = irviz.diff(text.parse(BASE), text.parse(BASE.replace(old, new)))
    assert differences(found) == expected
    assert bool(found) == bool(expected)


def test_the_text_ignores_renumbering():
    edited = BASE.replace("softmax(%1", "softmax(%0").replace("%2, %y", "%y, %2")
    assert str(irviz.diff(text.parse(BASE), text.parse(edited))).splitlines() == [
        "1 removed, 1 changed",
        "- %1 = nn.relu(%0)",
        "< %3 = subtract(%2, %y)",
        "> %2 = subtract(%y, %1)",
    ]


@given(programs())
def test_a_program_does_not_differ_from_its_typed_or_reparsed_self(program):
    for twin in (relay.transform.InferType()(program.module), text.parse(program.module.astext())):
        assert not irviz.diff(program.module, twin)


def test_a_recorded_rewrite_tells_which_of_two_equal_ops_went():
    x = relay.var("x", shape=(2,))
    first = relay.abs(x)
    before = relay.Function([x], relay.abs(relay.abs(first)))
    after = transform(before, lambda old, new: x if old is first else new)
    assert differences(irviz.diff(before, after)) == {"removed": [0]}


def test_operands_swapped_in_place_are_a_change():
    before = text.parse(BASE)["main"]

    def swap(old, new):
        is_subtraction = getattr(new, "op", None) == get_op("subtract")
        return new.with_children(new.children[::-1]) if is_subtraction else new

    assert differences(irviz.diff(before, transform(before, swap))) == {"changed": [(3, 3)]}


def test_weights_that_a_pass_left_alone_are_not_read():
    def refuse():
        raise AssertionError("the weight was read")

    x = relay.var("x", shape=(1000,))
    before = relay.Function([x], relay.exp(x + Constant(TensorData(TensorType((1000,)), refuse))))
    after = transform(
        before, lambda old, new: relay.abs(-new.args[0]) if old is before.body else new
    )
    assert differences(irviz.diff(before, after)) == {"added": [1], "changed": [(1, 2)]}


def test_one_element_of_a_large_weight_is_a_change():
    weight = np.zeros(10_000, "float32")
    before = relay.exp(relay.const(weight))
    weight[4321] = 1
    assert differences(irviz.diff(before, relay.exp(relay.const(weight)))) == {"changed": [(1, 1)]}


def test_sharing_a_constant_is_no_change():
    x, two = relay.var("x", shape=(2,)), relay.const(2.0)
    assert not irviz.diff(x * two + two, x * relay.const(2.0) + relay.const(2.0))


def test_a_change_in_another_function_is_not_passed_over():
    source = "def @f(%a: int32) { add(%a, 1) } def @main() { @f(2) }"
    before, after = text.parse(source), text.parse(source.replace("add", "subtract"))
    assert str(irviz.diff(before, after)) == "@f differs"
    assert irviz.diff(before, after, function="f").changed == [(0, 0)]


@pytest.fixture(scope="module")
def minilm():
    model = onnx.load(model_path("minilm"))
    return model, irviz.load(model)


def test_minilm_scrambled_and_reordered_does_not_differ(minilm):
    model, mod = minilm
    other = scrambled(model)
    other.opset_import[0].version += 1
    assert not irviz.diff(mod, irviz.load(other))


@pytest.mark.parametrize("op_type", ["Softmax", "Transpose", "Concat", "Gather", "Unsqueeze"])
def test_minilm_scrambled_with_one_attribute_changed_differs_in_that_node(minilm, op_type):
    model, mod = minilm
    other = scrambled(model, seed=1)
    nodes = [node for node in other.graph.node if node.op_type == op_type and node.attribute]
    node = random.Random(0).choice(nodes)
    attribute = node.attribute[0]
    if attribute.ints:
        attribute.ints[:] = attribute.ints[::-1] if op_type == "Transpose" else [-1]
    else:
        attribute.i = -1 if attribute.i != -1 else 0
    after = irviz.load(other)
    found = irviz.diff(mod, after)
    numbering = text.number(after)
    assert [new for _, new in found.changed] == [numbering.ids[numbering.resolve(node.output[0])]]
    assert (found.added, found.removed) == ([], [])


def parsed(body):
    return relay.parse(f'#[version = "0.0.5"]\ndef @main(%x: Tensor[(2, 2), float32]) {{ {body} }}')


def test_swapped_operands_pair_though_what_follows_was_replaced():
    found = irviz.diff(parsed("exp(sin(subtract(%x, 2f)))"), parsed("tanh(cos(subtract(2f, %x)))"))
    assert (0, 0) in found.changed


def test_a_stretch_pairs_though_changes_cut_it_off_at_both_ends():
    found = irviz.diff(
        parsed("nn.relu(exp(abs(nn.softmax(%x, axis=1))))"),
        parsed("nn.relu(abs(nn.softmax(negative(%x), axis=0)))"),
    )
    assert (found.added, found.removed, found.changed) == ([0], [2], [(0, 1)])
