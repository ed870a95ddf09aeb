import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.relay import transform
from irviz.relay.build_module import bind_params_by_name
from tests.passes.helpers import op_names
from tests.support.reference import reference_path


@pytest.mark.parametrize("name", ["mlp", "resnet18"])
def test_a_network_is_fused_as_tvm_fused_it(name):
    steps = [transform.SimplifyInference(), transform.FuseOps(), transform.InferType()]
    fused = transform.Sequential(steps)(
        irviz.load(reference_path("relay", "networks", f"{name}.relay"))
    )
    expected = reference_path("relay", "networks", f"{name}.fused.relay").read_text()
    assert fused.astext(show_meta_data=False).strip() == expected.strip()


def assert_optimising_keeps_the_output(net):
    mod, params = relay.testing.create_workload(net)
    random = np.random.default_rng(0)
    for name, value in params.items():
        if value.ndim == 1:
            params[name] = value + random.uniform(-0.2, 0.2, value.shape).astype("float32")
    mod["main"] = bind_params_by_name(mod["main"], params)
    steps = [transform.SimplifyInference(), transform.FoldConstant(), transform.FuseOps()]
    optimised = transform.Sequential(steps)(mod)
    assert not {"nn.batch_norm", "sqrt"} & set(op_names(optimised))
    feed = irviz.sample_inputs(mod)
    (expected,) = irviz.run(mod, feed)
    assert np.ptp(expected) > 1e-3
    np.testing.assert_allclose(irviz.run(optimised, feed)[0], expected, rtol=1e-3, atol=1e-6)


def test_resnet18_gives_the_same_output_once_optimised():
    mod = irviz.load(reference_path("relay", "networks", "resnet18.relay"))
    assert_optimising_keeps_the_output(mod["main"])


def test_a_residual_block_gives_the_same_output_once_optimised():
    data = result = relay.var("data", shape=(1, 4, 6, 6))
    for layer in "ab":
        weight = relay.var(f"{layer}_weight")
        result = relay.nn.conv2d(result, weight, channels=4, kernel_size=3, padding=1)
        statistics = [relay.var(f"{layer}_{part}") for part in ("gamma", "beta", "mean", "var")]
        result = relay.nn.relu(relay.nn.batch_norm(result, *statistics)[0])
    assert_optimising_keeps_the_output(result + data)


def test_weights_typed_only_by_a_batch_norm_keep_their_types_without_it():
    weights = [relay.var(name) for name in ("gamma", "beta", "mean", "variance")]
    normalised = relay.nn.batch_norm(relay.var("x", shape=(1, 3)), *weights)[0]
    simplified = transform.SimplifyInference()(irviz.IRModule.from_expr(normalised))
    assert irviz.types(simplified)["variance"].shape == (3,)


def test_many_untyped_parameters_are_refused_quickly():
    total = relay.Tuple([relay.var(f"w{n}") for n in range(300)])
    with pytest.raises(irviz.IRVizError, match=r"%w0.*cannot be inferred"):
        irviz.types(total)
