import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.ir import Call, Constant, TensorType, op, post_order
from irviz.relay import transform
from tests.passes.helpers import MATRIX, assert_same_values, module, op_names

fold = transform.FoldConstant()


@op("test.noise", is_random=True, kernel=lambda like, node_seed: like)
def noise(like: TensorType) -> TensorType:
    return like


def stored_elements(mod):
    return sum(node.data.size for node in post_order(mod["main"]) if isinstance(node, Constant))


def test_random_ops_are_neither_folded_nor_merged():
    seed = relay.const(1.0)
    mod = irviz.IRModule.from_expr(noise(seed) + noise(seed))
    for step in (fold, transform.DynamicToStatic(), transform.EliminateCommonSubexpr()):
        assert op_names(step(mod)) == ["test.noise", "test.noise", "add"]


@pytest.mark.parametrize(
    "body",
    [
        'full(1f, shape=[100000, 100000], dtype="float32")',
        "tile(meta[relay.Constant][0], reps=[1000000])",
        'arange(0f, 1e+12f, 1f, dtype="float32")',
        'dyn.ones(meta[relay.Constant][0], shape=None, dtype="float32")',
    ],
)
def test_a_large_tensor_is_not_made_from_small_ones(body):
    mod = module(body, constants=[np.array([10**6, 10**6], "int32")])
    for step in (fold, transform.DynamicToStatic()):
        assert isinstance(step(mod)["main"].body, Call)


def test_growth_in_many_small_steps_is_bounded_too():
    doubled = relay.const(np.ones(4, "float32"))
    for _ in range(40):
        doubled = relay.concatenate([doubled, -doubled], axis=0)
    fills = [relay.full(relay.const(float(n)), (4000,), "float32") for n in range(100)]
    assert stored_elements(fold(irviz.IRModule.from_expr(relay.Tuple([doubled, *fills])))) < 70_000


def test_large_weights_fold_when_they_do_not_grow():
    weight = np.random.default_rng(0).normal(size=(300, 200)).astype("float16")
    joined = relay.concatenate([relay.const(weight), relay.const(2 * weight)], axis=0)
    folded = fold(irviz.IRModule.from_expr(relay.transpose(joined).astype("float32")))
    expected = np.concatenate([weight, 2 * weight]).T.astype("float32")
    np.testing.assert_array_equal(folded["main"].body.data.numpy(), expected, strict=True)


@pytest.mark.parametrize("body", ['take(meta[relay.Constant][0], 7, mode="fast")', "add(1f, 1)"])
def test_a_call_that_cannot_be_computed_stays(body):
    mod = module(body, constants=[np.arange(3)])
    assert op_names(fold(mod)) == op_names(mod)


def test_a_kernel_that_raises_is_named_and_its_call_stays():
    @irviz.ir.op("my.broken", kernel=lambda data: {}["oops"])
    def broken(data):
        return data

    with pytest.warns(UserWarning, match="my.broken is not folded.*oops"):
        assert op_names(fold(irviz.IRModule.from_expr(broken(relay.const(1.0))))) == ["my.broken"]


def test_a_constant_without_its_data_stays(tmp_path):
    path = tmp_path / "dump.relay"
    path.write_text(f"def @main() {{ exp(meta[relay.Constant][0] /* ty={MATRIX} */) }}")
    assert op_names(fold(irviz.load(path))) == ["exp"]


def test_the_known_part_of_a_shape_folds():
    mod = module('take(shape_of(%x, dtype="int32"), 1)', "%x: Tensor[(?, 3), float32]")
    assert fold(mod)["main"].body.data == 3


def test_fused_functions_keep_their_insides():
    mod = module("%0 = fn (%p: float32, Primitive=1) { add(%p, exp(1f)) }; %0(exp(2f))")
    assert op_names(fold(mod)) == ["exp", "add"]


def test_shapes_are_followed_through_lets_and_untyped_weights():
    mod = module(
        "let %y = nn.dense(%x, %w, units=4);"
        'let %s = reverse(shape_of(%y, dtype="int32"), axis=0);'
        "dyn.reshape(%y, %s, newshape=[])",
        f"%x: {MATRIX}, %w",
    )
    static = transform.InferType()(transform.DynamicToStatic()(mod))
    assert op_names(static) == ["nn.dense", "reshape"]
    assert static["main"].ret_type == TensorType((4, 2))
    assert_same_values(transform.InferType()(mod), static)


def test_the_diff_of_dynamic_to_static_is_exact():
    mod = module('exp(dyn.reshape(%x, shape_of(%x, dtype="int32"), newshape=[]))')
    changes = irviz.diff(mod, transform.DynamicToStatic()(mod))
    assert (list(changes.removed), list(changes.added)) == ([0], [])
    assert (list(changes.changed), list(changes.retyped)) == ([(1, 0)], [(2, 1)])
