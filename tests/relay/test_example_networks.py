import math

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.relay.testing import mlp, mobilenet, resnet
from tests.support.reference import reference_path


@pytest.mark.parametrize(
    ("name", "network"), [("mlp", mlp), ("mobilenet", mobilenet), ("resnet18", resnet)]
)
def test_a_workload_prints_as_tvms_does(name, network):
    expected = reference_path("relay", "networks", f"{name}.typed.relay").read_text()
    mod, _ = network.get_workload(batch_size=1)
    assert mod.astext(show_meta_data=False).strip() == expected.strip()


@pytest.mark.parametrize("layers", [18, 34, 50, 101, 152])
def test_a_resnet_has_the_layers_that_its_name_says(layers):
    mod = irviz.IRModule.from_expr(resnet.get_net(1, 10, layers))
    counts, shortcuts = relay.analysis.list_op_freqs(mod), 4
    assert counts["nn.conv2d"] - shortcuts + counts["nn.dense"] == layers
    assert relay.transform.InferType()(mod)["main"].ret_type.shape == (1, 10)


@pytest.mark.parametrize("network", [mobilenet, resnet])
def test_both_layouts_have_weights_of_the_same_sizes(network):
    def sizes(**options):
        _, params = network.get_workload(**options)
        return {name: math.prod(value.shape) for name, value in params.items()}

    assert sizes(image_shape=(32, 32, 3), layout="NHWC") == sizes(image_shape=(3, 32, 32))


def test_a_workload_runs():
    mod, params = mlp.get_workload(2)
    scores = relay.create_executor(mod=mod).evaluate()(np.ones((2, 1, 28, 28)), **params)
    np.testing.assert_allclose(scores.sum(axis=1), 1, rtol=1e-5)
