import numpy as np
import pytest
from hypothesis import given, settings
from onnx import parser

import irviz
from irviz import relay
from irviz.ir import assert_structural_equal
from irviz.relay.dataflow_pattern import (
    DFPatternCallback,
    dominates,
    is_constant,
    is_if,
    is_let,
    is_op,
    is_var,
    rewrite,
    wildcard,
)
from tests.support.programs import programs

x, y, z = (relay.var(name, shape=(2, 3)) for name in "xyz")


class Rule(DFPatternCallback):
    def __init__(self, pattern, replace, **options):
        super().__init__(**options)
        self.pattern, self.replace = pattern, replace

    def callback(self, pre, post, node_map):
        return self.replace(pre, post, node_map)


def elementwise():
    return wildcard().has_attr({"TOpPattern": 0})(wildcard())


def functions_in(expr):
    nodes = irviz.ir.post_order(expr)
    return [n.attrs["PartitionedFromPattern"] for n in nodes if isinstance(n, relay.Function)]


def test_find_lists_overlapping_matches_by_id():
    operand = wildcard()
    pattern = is_op("exp")(is_op("exp")(operand))
    mod = irviz.IRModule.from_expr(relay.abs(relay.exp(relay.exp(relay.exp(relay.tanh(x))))))
    first, second = found = irviz.find(mod, pattern)
    assert found == [2, 3]
    assert (first.ids, first.inputs, second.node_map[operand]) == ([1, 2], [0], [1])
    assert irviz.types(mod)[first].shape == (2, 3)


def test_patterns_work_on_onnx_ops():
    mod = irviz.load(
        parser.parse_model("""
            <ir_version: 9, opset_import: ["": 18]>
            g (float[n, 4] x) => (float[n, 4] y) <float[4] b = {1, 2, 3, 4}> {
                leaky = LeakyRelu<alpha = 0.1>(x)
                sum = Add(b, leaky)
                y = Softmax<axis = 1>(sum)
            }""")
    )
    leaky = is_op("onnx.LeakyRelu")(wildcard()).has_attr({"alpha": 0.1}).has_shape(["n", 4])
    pattern = is_op("onnx.Add")(leaky, is_constant())
    assert irviz.find(mod, pattern) == [1]
    assert irviz.find(mod, is_op("onnx.Softmax")(None).has_attr({"axis": 0})) == []

    feed = {"x": np.float32([[-1, 0, 1, 2]])}
    lifted = irviz.IRModule.from_expr(pattern.partition(mod["main"]))
    assert functions_in(lifted["main"].body) == ["onnx.LeakyRelu_onnx.Add_"]
    logits = np.exp([[0.9, 2, 4, 6]])
    np.testing.assert_allclose(irviz.run(lifted, feed)[0], logits / logits.sum(), rtol=1e-5)


@pytest.mark.parametrize(
    ("pattern", "id_", "words"),
    [
        (is_op("abs")(is_op("exp")(None)), 1, "is_op('exp')(None) does not match %1 = add"),
        (is_op("abs")(is_op("exp")(None)), 1, "its op is add"),
        (
            is_op("abs")(is_op("nn.softmax")(None).has_attr({"axis": 1}) + wildcard()),
            0,
            "axis is 0",
        ),
        (is_op("abs")(wildcard().has_dtype("int8")), 1, "its type is Tensor[(2, 3), float32]"),
        (is_op("abs")(is_op("nn.softmax")(is_constant()) + is_var()), 3, "not a constant"),
        (is_op("abs")(wildcard(), wildcard()), 2, "1 operands, not 2"),
    ],
)
def test_a_failed_match_names_the_part_and_the_node(pattern, id_, words):
    mod = irviz.IRModule.from_expr(relay.abs(relay.nn.softmax(x, axis=0) + y))
    explanation = pattern.explain(mod)
    assert (explanation.matches, explanation.id) == (False, id_)
    assert words in str(explanation)


def test_a_product_of_a_quotient_matches_a_quotient_of_a_product():
    pattern = is_var("x") * (is_var("y") / is_var("z"))
    assert pattern.match(y * x / z)
    assert not pattern.match(x * z / y)


def test_a_wildcard_can_repeat_its_own_pattern():
    rest = wildcard()
    pattern = is_op("exp")(rest) | is_op("abs")(wildcard())
    rest.redirect_to(pattern)
    expr = relay.abs(x)
    for _ in range(2000):
        expr = relay.exp(expr)
    assert pattern.match(expr)
    assert not pattern.match(relay.exp(relay.exp(x)))


def test_a_parent_that_is_used_elsewhere_is_not_dominated():
    pattern = dominates(is_op("sum")(wildcard()), elementwise(), wildcard() + wildcard())
    parent = relay.sum(x)
    diamond = relay.exp(parent) + relay.abs(parent)
    assert irviz.find(diamond, pattern) == [3]
    assert irviz.find(diamond * parent, pattern) == []


def test_a_search_for_a_missing_parent_walks_a_long_chain_once():
    expr = x
    for _ in range(10_000):
        expr = relay.exp(expr)
    assert irviz.find(expr, dominates(is_op("sum")(None), elementwise(), elementwise())) == []


def test_a_search_past_a_parent_that_is_used_elsewhere_walks_a_long_chain_once():
    parent = relay.sum(x)
    first = expr = relay.abs(parent)
    for _ in range(5_000):
        expr = relay.exp(expr)
    pattern = dominates(is_op("sum")(None), elementwise(), elementwise())
    assert irviz.find(relay.Tuple([relay.tanh(parent) + x, expr]), pattern) == []
    assert irviz.find(relay.Tuple([expr, first]), pattern) == [1]


def test_partition_and_rewrite_take_a_long_chain():
    expr = x
    for _ in range(5001):
        expr = relay.negative(expr)
    operand = wildcard()
    twice = is_op("negative")(is_op("negative")(operand))
    assert len(functions_in(twice.partition(expr))) == 2500
    result = rewrite(Rule(twice, lambda pre, post, found: found[operand][0]), expr)
    assert_structural_equal(result, relay.negative(x))


def test_partition_obeys_check_and_leaves_earlier_partitions_alone():
    pattern = is_op("nn.softmax")(wildcard())
    expr = relay.nn.softmax(relay.nn.softmax(x, axis=0), axis=1)
    once = pattern.partition(expr, check=lambda call: call.attrs.axis == 0)
    assert (len(functions_in(once)), once.op.name) == (1, "nn.softmax")
    assert len(functions_in(pattern.partition(once))) == 2


def test_partition_allows_an_inner_use_that_comes_back_into_the_match():
    inner = relay.exp(x)
    pattern = is_op("abs")(is_op("exp")(wildcard())) + wildcard()
    assert functions_in(pattern.partition(relay.abs(inner) + relay.tanh(inner))) == ["exp_abs_add_"]


def test_partition_does_not_lift_a_let_away_from_its_users():
    v = relay.var("v")
    expr = relay.Let(v, relay.exp(x), v + v)
    assert is_let(wildcard(), wildcard(), wildcard()).partition(expr) is expr
    assert functions_in(is_let(is_var(), wildcard(), is_op("add")(None)).partition(expr))


@settings(max_examples=15)
@given(programs())
def test_partition_keeps_values(program):
    inner = wildcard()(wildcard()) | is_if(wildcard(), wildcard(), wildcard())
    pattern = (is_op("add") | is_op("multiply"))(inner, wildcard()) | elementwise()
    lifted = irviz.IRModule.from_expr(pattern.partition(program.module["main"]))
    expected = irviz.run(program.module, program.inputs)
    for got, wanted in zip(irviz.run(lifted, program.inputs), expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)


def test_a_typed_rewrite_keeps_the_callers_variables():
    def flatten(pre, post, found):
        return relay.reshape(post.args[0], [int(pre.checked_type.size)])

    rule = Rule(is_op("transpose")(wildcard()), flatten, require_type=True)
    assert_structural_equal(rewrite(rule, relay.transpose(x)), relay.reshape(x, [6]))


def test_rules_apply_to_each_others_results_and_give_an_exact_diff():
    to_tanh = Rule(is_op("abs")(wildcard()), lambda pre, post, found: relay.tanh(*post.args))
    to_abs = Rule(is_op("exp")(wildcard()), lambda pre, post, found: relay.abs(-post.args[0]))
    before = relay.Function([x], relay.sqrt(relay.exp(x)))
    after = rewrite([to_tanh, to_abs], before)
    assert_structural_equal(after, relay.Function([x], relay.sqrt(relay.tanh(-x))))
    difference = irviz.diff(before, after)
    assert (difference.added, difference.changed, difference.removed) == ([0], [(0, 1)], [])


def test_a_rule_that_never_settles_is_reported():
    swap = Rule(wildcard() - wildcard(), lambda pre, post, found: post.args[1] - post.args[0])
    with pytest.raises(irviz.IRVizError, match="rewrite_once=True"):
        rewrite(swap, x - y)


def test_mistakes_get_advice():
    with pytest.raises(irviz.IRVizError, match="wrap it in is_expr"):
        is_op("add")(x, wildcard())
    with pytest.raises(irviz.IRVizError, match=r'mod\["main"\]'):
        wildcard().match(irviz.IRModule.from_expr(x))
    with pytest.raises(irviz.IRVizError, match="must return an expression"):
        rewrite(Rule(is_op("exp")(wildcard()), lambda *_: None), relay.exp(x))
