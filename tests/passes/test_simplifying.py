import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.relay import transform
from tests.passes.helpers import MATRIX, assert_same_values, module, op_names

BYTES = "%x: Tensor[(2, 3), int8]"
INTS = "%x: Tensor[(2, 3), int32]"
IMAGE = "%x: Tensor[(1, 8, 2, 3), float32]"
FLOATS = f"%x: {MATRIX}"


def cast(data, *dtypes):
    for dtype in dtypes:
        data = f'cast({data}, dtype="{dtype}")'
    return data


def relayout(data, source, target):
    return f'layout_transform({data}, src_layout="{source}", dst_layout="{target}")'


@pytest.mark.parametrize(
    ("params", "before", "after"),
    [
        (FLOATS, "add(%x, %x)", "multiply(%x, 2f)"),
        (FLOATS, "divide(%x, sqrt(exp(%x)))", "multiply(%x, rsqrt(exp(%x)))"),
        (FLOATS, "divide(subtract(%x, 0f), 1f)", "%x"),
        (FLOATS, "add(2f, add(%x, 1f))", "add(%x, 3f)"),
        (FLOATS, "multiply(multiply(3f, %x), 2f)", "multiply(%x, 6f)"),
        (FLOATS, "multiply(add(multiply(%x, 3f), 1f), 2f)", "add(multiply(%x, 6f), 2f)"),
        (FLOATS, 'subtract(full(3, shape=[2, 3], dtype="float32"), %x)', "subtract(3f, %x)"),
        (FLOATS, "maximum(%x, zeros_like(%x))", "maximum(%x, 0f)"),
        (FLOATS, cast("%x", "float64", "float32"), "%x"),
        (BYTES, cast("%x", "int32", "float32"), cast("%x", "float32")),
        (BYTES, "clip(%x, a_min=-128f, a_max=127f)", "%x"),
        (
            INTS,
            cast("clip(%x, a_min=0f, a_max=255f)", "uint8", "int32"),
            "clip(%x, a_min=0f, a_max=255f)",
        ),
        (IMAGE, relayout(relayout("%x", "NCHW", "NCHW4c"), "NCHW4c", "NCHW"), "%x"),
        (IMAGE, relayout("transpose(%x, axes=[0, 2, 3, 1])", "NHWC", "NCHW"), "%x"),
    ],
)
def test_simplify_expr_rewrites(params, before, after):
    mod = module(before, params)
    simplified = transform.SimplifyExpr()(mod)
    assert str(simplified) == str(transform.InferType()(module(after, params)))
    assert_same_values(mod, simplified)


@pytest.mark.parametrize(
    ("params", "body"),
    [
        (FLOATS, "subtract(0f, %x)"),
        (FLOATS, "divide(1f, %x)"),
        (FLOATS, cast("%x", "float16", "float32")),
        (FLOATS, "multiply(multiply(%x, 1e+30f), 1e+30f)"),
        (FLOATS, "%0 = add(%x, 1f); (%0, add(%0, 2f))"),
        (INTS, cast("%x", "float32", "int32")),
        (BYTES, cast("%x", "uint32", "int64")),
        ("%x: Tensor[(?), float32], %y: Tensor[(?), float32]", "add(%x, zeros_like(%y))"),
    ],
)
def test_simplify_expr_leaves_what_would_change_the_result_or_repeat_work(params, body):
    mod = module(body, params)
    assert str(transform.SimplifyExpr()(mod)) == str(transform.InferType()(mod))


@pytest.mark.parametrize("batch", ["2", "?"])
@pytest.mark.parametrize(
    "body",
    [
        "nn.batch_norm(%x, %g, %b, %b, exp(%g)).0",
        "nn.layer_norm(%x, %g, %b, axis=1, center=False)",
        "nn.instance_norm(%x, %g, %b, scale=False)",
        "nn.group_norm(%x, %g, %b, num_groups=2)",
        "nn.l2_normalize(%x, eps=0.01f, axis=[1, 2])",
    ],
)
def test_expanded_normalisations_give_the_same_values(body, batch):
    vector = "Tensor[(4), float32]"
    mod = module(body, f"%x: Tensor[({batch}, 4, 3), float32], %g: {vector}, %b: {vector}")
    expanded = transform.SimplifyInference()(mod)
    assert not [name for name in op_names(expanded) if "norm" in name]
    random = np.random.default_rng(0)
    shapes = {"x": (2, 4, 3), "g": 4, "b": 4}
    feed = {name: random.normal(size=shape).astype("float32") for name, shape in shapes.items()}
    assert_same_values(mod, expanded, feed)


def test_merging_tells_zeros_of_two_signs_apart_and_asks_fskip():
    signed = module("(divide(%x, 0f), divide(%x, -0f))")
    assert op_names(transform.EliminateCommonSubexpr()(signed)) == ["divide", "divide"]
    mod = module("(exp(%x), exp(%x), abs(%x), abs(%x))")
    step = transform.EliminateCommonSubexpr(lambda call: call.op == relay.op.get("exp"))
    assert op_names(step(mod)) == ["exp", "exp", "abs"]


RECURSIVE = """
let %count = fn (%n: int32) -> int32 {
  if (equal(%n, 0)) { 0 } else { add(%count(subtract(%n, 1)), add(1, 1)) }
};
"""


@pytest.mark.parametrize(
    "step",
    [
        transform.DeadCodeElimination(inline_once=True),
        transform.DefuseOps(),
        transform.DynamicToStatic(),
        transform.FuseOps(),
        transform.ToANormalForm(),
        transform.ToGraphNormalForm(),
    ],
    ids=lambda step: step.info.name,
)
def test_recursion_survives(step):
    mod = step(module(f"{RECURSIVE} %count(%x)", "%x: int32"))
    assert irviz.run(mod, {"x": np.int32(3)}) == [6]


def test_a_function_that_only_calls_itself_is_dead():
    assert op_names(transform.DeadCodeElimination()(module(f"{RECURSIVE} exp(%x)"))) == ["exp"]


def test_the_context_bounds_a_fused_group():
    with irviz.transform.PassContext(config={"relay.FuseOps.max_depth": 2}):
        fused = transform.FuseOps()(module("exp(abs(exp(abs(exp(%x)))))"))
    assert str(fused).count("Primitive=1") == 3


def test_each_inlined_copy_has_variables_of_its_own():
    mod = module(
        f"%0 = fn (%p: {MATRIX}) {{ let %a = tanh(%p); let %b = exp(%a); %b }}; %0(%0(%x))"
    )
    graph = transform.ToGraphNormalForm()(transform.DefuseOps()(mod))
    assert op_names(graph) == ["tanh", "exp", "tanh", "exp"]


@pytest.mark.parametrize(
    ("dtype", "before", "after"),
    [
        ("float32", "%x * %x + 2f * %x * %y + %y * %y", "%0 = %x + %y; %0 * %0"),
        ("float32", "%y * (6f * %y) + (%x * %x + %x * %y * 5f)", "(%x + %y * 3f) * (%x + %y * 2f)"),
        ("int32", "2 * %x * %x + 6 * %x * %y + 4 * %y * %y", "(%x + %y * 2) * (%x + %y) * 2"),
        ("int32", "2 * %x * %x + 7 * %x * %y + 3 * %y * %y", None),
        ("float32", "%x * %x + %x * %y + %y * %y", None),
        ("float32", "%x * %x + 3f * %x * %y + %y * %y", None),
    ],
)
def test_a_binomial_is_factored_where_its_roots_are_exact(dtype, before, after):
    params = f"%x: Tensor[(2), {dtype}], %y: {dtype}"
    simplified = transform.SimplifyExpr()(module(before, params))
    expected = transform.InferType()(module(after or before, params))
    irviz.ir.assert_structural_equal(simplified, expected)


def test_group_norm_spans_only_the_axes_after_its_channels():
    data = np.random.default_rng(0).normal(size=(2, 3, 4)).astype("float32")
    pairs = data.reshape(2, 3, 2, 2)
    expected = (pairs - pairs.mean(3, keepdims=True)) / np.sqrt(pairs.var(3, keepdims=True) + 1e-5)
    mod = module(
        "nn.group_norm(%x, %g, %g, num_groups=2, axis=-1, center=False, scale=False)",
        "%x: Tensor[(2, 3, 4), float32], %g: Tensor[(4), float32]",
    )
    for program in (mod, transform.SimplifyInference()(mod)):
        (found,) = irviz.run(program, {"x": data, "g": np.ones(4, "float32")})
        np.testing.assert_allclose(found, expected.reshape(data.shape), atol=1e-4)
