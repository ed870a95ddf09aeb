import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.ir import Call, Let, post_order
from irviz.relay import transform
from tests.passes.helpers import op_names

LENGTHS = [3_000, pytest.param(100_000, marks=pytest.mark.slow)]


def chain(length, step):
    x = result = relay.var("x", shape=(2, 3))
    for _ in range(length):
        result = step(result, x)
    return irviz.IRModule.from_expr(result)


def count(mod, kind):
    return sum(isinstance(node, kind) for node in post_order(mod["main"]))


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize(
    "name",
    [
        "DeadCodeElimination",
        "DefuseOps",
        "DynamicToStatic",
        "EliminateCommonSubexpr",
        "FoldConstant",
        "InferType",
        "RemoveUnusedFunctions",
        "SimplifyExpr",
        "SimplifyInference",
        "ToGraphNormalForm",
    ],
)
def test_a_chain_with_nothing_to_improve_survives(name, length):
    mod = chain(length, relay.subtract)
    assert count(getattr(transform, name)()(mod), Call) == length


@pytest.mark.parametrize("length", LENGTHS)
def test_a_chain_is_fused_in_groups_of_256_and_comes_back(length):
    mod = chain(length, relay.subtract)
    fused = transform.FuseOps()(mod)
    assert count(fused, relay.Function) - 1 == -(-length // 256)
    assert irviz.ir.structural_equal(transform.DefuseOps()(fused), transform.InferType()(mod))


@pytest.mark.parametrize("length", LENGTHS)
def test_a_chain_of_lets_passes_through(length):
    mod = transform.InferType()(chain(length, relay.subtract))
    lets = transform.ToANormalForm()(mod)
    assert count(lets, Let) == length
    assert count(transform.FoldConstant()(lets), Let) == length
    assert count(transform.FuseOps()(lets), relay.Function) == length + 1
    for undo in (transform.ToGraphNormalForm(), transform.DeadCodeElimination(inline_once=True)):
        assert irviz.ir.structural_equal(undo(lets), mod)
    assert irviz.ir.structural_equal(
        transform.ToGraphNormalForm()(transform.ToANormalForm()(lets)), mod
    )


@pytest.mark.parametrize("length", LENGTHS)
def test_chained_dynamic_reshapes_become_static_and_then_one(length):
    mod = chain(length, lambda last, x: relay.reshape(last, relay.shape_of(last)))
    static = transform.DynamicToStatic()(mod)
    assert op_names(static) == ["reshape"] * length
    assert op_names(transform.SimplifyExpr()(static)) == ["reshape"]


@pytest.mark.parametrize("length", LENGTHS)
def test_a_chain_of_constants_folds(length):
    total = relay.const(0)
    for _ in range(length):
        total = total + relay.const(1)
    folded = transform.FoldConstant()(irviz.IRModule.from_expr(total))
    np.testing.assert_array_equal(folded["main"].body.data, length)


def test_a_chain_of_global_functions_is_typed_once_and_summed_up():
    mod, x = irviz.IRModule(), relay.var("x", shape=(2, 3))
    result = x
    for index in range(1_200):
        name = relay.GlobalVar(f"f{index}")
        mod[name] = relay.Function([x], relay.exp(result))
        x = relay.var("x", shape=(2, 3))
        result = name(x)
    mod["main"] = relay.Function([x], relay.reshape(result, relay.shape_of(result)))
    assert op_names(transform.DynamicToStatic()(mod)) == ["reshape"]
    assert count(transform.FuseOps()(mod), relay.Function) == 3
    assert irviz.summary(mod).total.flops >= 1_200 * 6


def test_a_chain_of_closures_that_are_each_called_twice_is_inlined():
    def step(last, x):
        param = relay.var("p", shape=(2, 3))
        closure = relay.Function([param], param - last)
        return closure(closure(x))

    assert op_names(transform.DefuseOps()(chain(3_000, step))) == ["subtract"] * 6_000
