"""Relay modules saved as ONNX give the recorded outputs in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

import irviz
from irviz import relay, text
from irviz.formats.onnx import to_model
from irviz.ir import Call, Constant, Op
from irviz.ir.errors import SaveError
from tests.support.onnx_models import run_onnxruntime
from tests.support.reference import cases, tensor

X = np.float32([1, -2, 3])


def module_of(case):
    constants = [Constant(tensor(record)) for record in case["constants"]]
    return text.parse(case["source"], init_meta_table={"relay.Constant": constants})


def outputs_of(mod, feed):
    model = to_model(mod)
    onnx.checker.check_model(model, full_check=True)
    try:
        return run_onnxruntime(model, feed)
    except NoKernel:  # Valid, but in a dtype that ONNX Runtime leaves out.
        return ReferenceEvaluator(model).run(None, feed)


@pytest.mark.parametrize("case", cases("ops"))
def test_recorded_ops(case):
    if "outputs" not in case:
        onnx.checker.check_model(to_model(module_of(case)), full_check=True)
    else:
        feed = {name: tensor(record) for name, record in case["inputs"].items()}
        pairs = zip(outputs_of(module_of(case), feed), map(tensor, case["outputs"]), strict=True)
        for actual, expected in pairs:
            rtol, atol = (1e-2, 1e-2) if expected.dtype == np.float16 else (1e-4, 1e-5)
            np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, strict=True)


LOWEST = np.iinfo("int64").min
SHIFTED, BITS = np.array([LOWEST, -5, 5, -5, 5, -5]), np.array([63, 1, 63, 64, 200, -1])


def constant(value):
    return Constant(np.asarray(value))


@pytest.mark.parametrize(
    ("builder", "data", "expected"),
    [
        (lambda x: relay.strided_slice(x, [-9], [-99], [-1]), X, X[-9:-99:-1]),
        (lambda x: relay.strided_slice(x, [-2], [-99], [-1]), X, X[-2:-99:-1]),
        (lambda x: relay.strided_slice(x, [2], [2**31 - 1], [-1]), X, X[:0]),
        (lambda x: relay.right_shift(x, constant(BITS)), SHIFTED, SHIFTED >> BITS),
        (lambda x: relay.left_shift(x, constant(BITS)), SHIFTED, SHIFTED << BITS),
        (lambda x: relay.floor_divide(x, constant(3)), SHIFTED, SHIFTED // 3),
        (lambda x: relay.floor_divide(x, constant(-5)), SHIFTED, SHIFTED // -5),
        (relay.any, -abs(X), np.float32(1)),
        (relay.all, X, np.float32(1)),
        (lambda x: relay.repeat(x, 2, 1), np.ones((0, 2), "f"), np.ones((0, 4), "f")),
        (
            lambda x: relay.arange(relay.const(0.0), relay.max(x), relay.const(0.1)),
            np.float32([0.3]),
            np.float32([0, 0.1, 0.2]),
        ),
    ],
)
def test_where_the_onnx_op_means_something_else(builder, data, expected):
    for shape in (data.shape, ("n", *data.shape[1:])):
        result = builder(relay.var("x", shape=shape, dtype=data.dtype))
        for actual in (outputs_of(result, {"x": data}), irviz.run(result, {"x": data})):
            np.testing.assert_array_equal(actual[0], expected, strict=True)


def test_a_pool_of_countless_uneven_cells_is_refused():
    pool = relay.nn.adaptive_avg_pool1d(relay.var("x", shape=(1, 1, 3)), output_size=[2**31])
    with pytest.raises(SaveError, match="2,147,483,648 uneven cells"):
        to_model(pool)


def test_fused_functions_are_inlined():
    x = relay.var("x", shape=(3,))
    mod = relay.transform.InferType()(irviz.IRModule.from_expr(relay.exp(relay.nn.relu(x) + x)))
    fused = relay.transform.FuseOps(2)(mod)
    assert "Primitive=1" in str(fused)
    np.testing.assert_allclose(outputs_of(fused, {"x": X})[0], np.exp(X.clip(0) + X), rtol=1e-6)


def test_lets_closures_globals_and_tuples():
    mod = text.parse("""
        def @twice(%f: fn (Tensor[(3), float32]) -> Tensor[(3), float32],
                   %v: Tensor[(3), float32]) {
          %f(%f(%v))
        }
        def @main(%p: (Tensor[(3), float32], Tensor[(3), float32])) {
          let %k = abs(%p.1);
          let %g = fn (%a: Tensor[(3), float32]) { add(%a, %k) };
          (@twice(%g, %p.0), (%k, %p.0))
        }""")
    actual = outputs_of(mod, {"p_0": X, "p_1": 2 * X})
    np.testing.assert_array_equal(actual, [X + 4 * abs(X), 2 * abs(X), X])


@pytest.mark.parametrize(("c", "d"), [(True, True), (True, False), (False, True)])
def test_branches(c, d):
    x, first, second = (
        relay.var("x", shape=(3,)),
        *(relay.var(n, shape=(), dtype="bool") for n in "cd"),
    )
    shared = relay.abs(x)
    inner = relay.If(second, relay.exp(shared), x)
    pair = relay.If(first, relay.Tuple([inner, shared]), relay.Tuple([-x, relay.const(X * 2)]))
    body = relay.TupleGetItem(pair, 0) + relay.TupleGetItem(pair, 1) + shared
    (actual,) = outputs_of(body, {"x": X, "c": np.array(c), "d": np.array(d)})
    expected = ((np.exp(abs(X)) if d else X) + abs(X) if c else X) + abs(X)
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
    assert "Exp" not in [node.op_type for node in to_model(body).graph.node]


def test_an_untyped_weight_gets_its_inferred_type():
    data = relay.var("data", shape=(1, 3, 8, 8))
    model = to_model(relay.nn.conv2d(data, relay.var("w"), channels=4, kernel_size=(3, 3)))
    assert [d.dim_value for d in model.graph.input[1].type.tensor_type.shape.dim] == [4, 3, 3, 3]


def test_an_op_without_a_counterpart_is_named_and_the_old_file_stays(tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"old")
    with pytest.raises(SaveError, match=r"m\.onnx: %0 = my\.op\(%x\) cannot be saved as ONNX"):
        irviz.save(Call(Op("my.op"), [relay.var("x", shape=(3,))]), tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").read_bytes() == b"old"


def test_recursion_is_refused():
    with pytest.raises(SaveError, match="recursive"):
        to_model(text.parse("def @main(%x: float32) -> float32 { @main(%x) }"))


def test_group_norm_leaves_the_axes_before_its_own_apart():
    x = relay.var("x", shape=(2, 3, 4))
    gamma, beta = (relay.const(np.full(4, value, "float32")) for value in (1, 0))
    model = to_model(relay.nn.group_norm(x, gamma, beta, num_groups=1, axis=2))
    data = np.random.default_rng(0).standard_normal((2, 3, 4), np.float32)
    expected = (data - data.mean(2, keepdims=True)) / np.sqrt(data.var(2, keepdims=True) + 1e-5)
    np.testing.assert_allclose(run_onnxruntime(model, {"x": data})[0], expected, atol=1e-5)
