import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irviz
from irviz.ir import Call, Let, Op, Var, post_order
from irviz.passes.ancestry import TreeNode
from irviz.relay import transform
from tests.passes.helpers import assert_same_values
from tests.support.programs import programs

PASSES = [
    transform.DeadCodeElimination(),
    transform.DeadCodeElimination(inline_once=True),
    transform.DefuseOps(),
    transform.DynamicToStatic(),
    transform.EliminateCommonSubexpr(),
    transform.FoldConstant(),
    transform.FuseOps(),
    transform.InferType(),
    transform.RemoveUnusedFunctions(),
    transform.SimplifyExpr(),
    transform.SimplifyInference(),
    transform.ToANormalForm(),
    transform.ToGraphNormalForm(),
]


def assert_equivalent(program, result):
    before, after = (transform.InferType()(mod)["main"] for mod in (program.module, result))
    assert after.checked_type == before.checked_type
    assert_same_values(program.module, result, program.inputs, atol=1e-3)


@pytest.mark.parametrize("step", PASSES, ids=lambda step: step.info.name)
@settings(max_examples=12)
@given(program=programs())
def test_a_pass_keeps_types_and_values(step, program):
    assert_equivalent(program, step(program.module))


@settings(max_examples=30)
@given(programs(), st.lists(st.sampled_from(PASSES), min_size=2, max_size=5))
def test_passes_in_any_order_keep_types_and_values(program, steps):
    with irviz.transform.PassContext(opt_level=3):
        assert_equivalent(program, transform.Sequential(steps)(program.module))


@given(programs())
def test_normal_forms_are_what_their_names_say(program):
    lets = transform.ToANormalForm()(program.module)
    calls = [node for node in post_order(lets["main"]) if isinstance(node, Call)]
    assert all(isinstance(operand, Var) for call in calls for operand in call.children)
    graph = transform.ToGraphNormalForm()(lets)
    assert not any(isinstance(node, Let) for node in post_order(graph["main"]))


@given(programs(control_flow=False))
def test_defusing_restores_the_program_and_the_identity_of_its_nodes(program):
    restored = transform.DefuseOps()(transform.FuseOps()(program.module))
    assert irviz.ir.structural_equal(restored, program.module)
    before, after = (
        [n.lineage for n in post_order(mod["main"]) if isinstance(getattr(n, "op", None), Op)]
        for mod in (program.module, restored)
    )
    assert after == before


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 8)), min_size=40), st.data())
def test_common_ancestors_agree_with_a_plain_climb(steps, data):
    nodes = [TreeNode()]
    for back, weight in steps:
        nodes.append(TreeNode(nodes[-min(back, len(nodes))], weight))
    left, right = data.draw(st.sampled_from(nodes)), data.draw(st.sampled_from(nodes))
    found, weight = left.meet(right), 0
    while left is not right:
        left, right = sorted((left, right), key=lambda node: node.depth)
        right, weight = right.parent, max(weight, right.weight)
    assert found == (left, weight)
