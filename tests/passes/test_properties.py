import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import irviz
from irviz.analysis.ancestry import TreeNode
from irviz.ir import Call, Let, Op, Var, post_order
from irviz.relay import transform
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


def assert_equivalent(program, results):
    """Each distinct result is run once, because compiling is what takes the time."""
    typed = transform.InferType()(program.module)
    expected = irviz.run(typed, program.inputs)
    checked = [typed]
    for result in map(transform.InferType(), results):
        assert result["main"].checked_type == typed["main"].checked_type
        if not any(irviz.ir.structural_equal(result, other) for other in checked):
            checked.append(result)
            for found, wanted in zip(irviz.run(result, program.inputs), expected, strict=True):
                np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-3, strict=True)


@settings(max_examples=20)
@given(programs(), st.lists(st.sampled_from(PASSES), min_size=3, max_size=6))
def test_every_pass_keeps_types_and_values_alone_and_in_a_row(program, row):
    with irviz.transform.PassContext(opt_level=3):
        results = [step(program.module) for step in (*PASSES, transform.Sequential(row))]
    assert_equivalent(program, results)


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
    assert irviz.ir.structural_equal(restored, transform.InferType()(program.module))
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
