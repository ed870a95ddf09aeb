import numpy as np
import pytest

import irviz as tvm
from irviz import relay
from irviz.relay.testing import create_workload


@pytest.fixture
def scale():
    x, factor = relay.var("x", shape=(2,)), relay.var("factor", "float32")
    return tvm.IRModule.from_expr(relay.Function([x, factor], x * factor))


@pytest.mark.parametrize("kind", ["graph", "vm", "debug"])
def test_takes_scalars_and_casts(kind, scale):
    run = relay.create_executor(kind, mod=scale, device=tvm.cpu(0), target="llvm").evaluate()
    result = run(np.array([1, 2]), 3).numpy()
    np.testing.assert_array_equal(result, np.float32([3, 6]), strict=True)


def test_takes_arguments_by_name_and_from_params(scale):
    x = tvm.nd.array(np.float32([1, 2]))
    assert relay.create_executor(mod=scale).evaluate()(factor=2, x=x).tolist() == [2, 4]
    assert relay.create_executor(mod=scale, params={"factor": 5}).evaluate()(x).tolist() == [5, 10]


@pytest.mark.parametrize(
    ("args", "named", "message"),
    [
        (([1, 2],), {}, "'factor' is missing"),
        (([1, 2], 1, 1), {}, "got 3 arguments"),
        (([1, 2], 1), {"x": 1}, "'x' was given twice"),
        (([1, 2], 1), {"z": 1}, "'z' is not a parameter"),
        (([1, 2, 3], 1), {}, r"'x' must be Tensor\[\(2\), float32\], got Tensor\[\(3\)"),
        ((["a", "b"], 1), {}, "'x' must be"),
        (([1, 2], None), {}, "'factor' must be"),
    ],
)
def test_names_the_argument_that_is_wrong(scale, args, named, message):
    with pytest.raises(tvm.IRVizError, match=message):
        relay.create_executor(mod=scale).evaluate()(*args, **named)


def test_evaluates_a_closed_expression_to_its_value():
    x = relay.var("x", "int32")
    pair = relay.Tuple([x + x, relay.Tuple([x])])
    double, (same,) = relay.create_executor().evaluate(pair, binds={x: relay.const(4)})
    assert (double.numpy(), same.numpy()) == (8, 4)


def test_runs_a_recursive_function_built_with_scopes():
    n, total = relay.var("n", "int32"), relay.GlobalVar("total")
    builder = relay.ScopeBuilder()
    with builder.if_scope(relay.equal(n, relay.const(0))):
        builder.ret(n)
    with builder.else_scope():
        builder.ret(n + builder.let("rest", total(n - relay.const(1))))
    mod = tvm.IRModule({total: relay.Function([n], builder.get(), relay.scalar_type("int32"))})
    assert relay.create_executor(mod=mod).evaluate(total)(10).numpy() == 55


def test_refuses_other_kinds_and_targets(scale):
    with pytest.raises(tvm.IRVizError, match="graph, vm, debug"):
        relay.create_executor("aot", scale)
    with pytest.raises(tvm.IRVizError, match="CPU only"):
        relay.create_executor("graph", scale, target="cuda")


def test_a_workload_runs_with_its_seeded_weights():
    data = relay.var("data", shape=(1, 4))
    dense = relay.nn.dense(data, relay.var("fc_weight"), units=3)
    net = relay.nn.bias_add(dense, relay.var("fc_bias"))
    mod, params = create_workload(net)
    weight, x = params["fc_weight"].numpy(), np.float32([[1, 2, 3, 4]])

    assert list(params) == ["fc_weight", "fc_bias"]
    assert len(np.unique(weight)) == 12
    np.testing.assert_array_equal(create_workload(net)[1]["fc_weight"], weight)
    result = relay.create_executor("graph", mod).evaluate()(x, **params)
    tvm.testing.assert_allclose(result.numpy(), x @ weight.T, rtol=1e-5)
