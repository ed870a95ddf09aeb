import numpy as np
import pytest
from onnx import TensorProto, helper

import irviz
from irviz import relay
from irviz.ir import Family, TensorType, Trait, get_op, op
from irviz.ir.operator import _registry
from irviz.view.columns import graph_columns
from irviz.view.subject import Subject
from tests.view.models import HOSTILE_NAME, small_cnn


def test_totals_by_op_and_scope():
    model = small_cnn()
    found = irviz.summary(irviz.load(model), dims={"batch": 2})
    pixels = 2 * 32 * 32
    assert found.ops["onnx.Conv"].flops == 2 * pixels * 8 * 9 * (3 + 8)
    assert found.ops["onnx.MatMul"].flops == 2 * 2 * 8 * 20
    assert found.ops["onnx.Reshape"].flops == 0
    assert found.scopes["/stem"].activation_bytes == 2 * pixels * 8 * 4
    assert found.total.parameter_bytes == sum(len(t.raw_data) for t in model.graph.initializer)
    assert (found.total.nodes, found.total.unknown) == (len(model.graph.node), 0)
    assert "At batch=2." in str(found)


@pytest.mark.parametrize(
    ("build", "shapes", "products"),
    [
        (relay.nn.dense, [(5, 7), (3, 7)], 5 * 7 * 3),
        (relay.nn.batch_matmul, [(2, 5, 7), (2, 3, 7)], 2 * 5 * 7 * 3),
        (
            lambda x, w: relay.nn.conv2d(x, w, data_layout="NHWC", kernel_layout="HWIO"),
            [(1, 8, 8, 4), (3, 3, 4, 5)],
            6 * 6 * 5 * 3 * 3 * 4,
        ),
        (
            lambda x, w: relay.nn.conv2d(x, w, groups=2),
            [(1, 4, 8, 8), (6, 2, 3, 3)],
            6 * 6 * 6 * 3 * 3 * 2,
        ),
        (
            lambda x, w: relay.nn.conv2d_transpose(x, w, strides=(2, 2)),
            [(1, 4, 8, 8), (4, 5, 3, 3)],
            8 * 8 * 4 * 5 * 3 * 3,
        ),
    ],
)
def test_relay_products(build, shapes, products):
    call = build(relay.var("x", shape=shapes[0]), relay.var("w", shape=shapes[1]))
    assert irviz.summary(call).total.flops == 2 * products


def test_a_relay_parameter_that_is_only_a_weight_counts_as_one():
    x, w = relay.var("x", shape=(3, 7)), relay.var("w", shape=(3, 7))
    assert irviz.summary(relay.nn.dense(x, w)).total.parameter_bytes == 3 * 7 * 4
    assert irviz.summary(relay.nn.dense(x + w, w)).total.parameter_bytes == 0


def test_a_shared_weight_counts_once():
    weight = relay.const(np.ones(10, np.float16))
    x = relay.var("x", shape=(10,), dtype="float16")
    assert irviz.summary(x * weight + weight).total.parameter_bytes == 20


def test_an_unknown_op_is_counted_as_unknown_and_its_name_stays_text():
    node = helper.make_node("Mystery", ["x"], ["y"], f"/{HOSTILE_NAME}/n")
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    found = irviz.summary(irviz.load(helper.make_graph([node], "g", [x], [y])))
    assert found.total.unknown == 1
    assert "leaves out" in str(found)
    assert "<img" not in found._repr_html_()


def test_an_unknown_dimension_is_refused():
    with pytest.raises(irviz.IRVizError, match="they have 'batch'"):
        irviz.summary(irviz.load(small_cnn()), dims={"bach": 1})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nn.conv2d", "linear"),
        ("onnx.Gelu", "activation"),
        ("onnx.Max", "elementwise"),
        ("max", "reduction"),
        ("broadcast_to", "layout"),
        ("onnx.Cast", "quantization"),
        ("dyn.strided_slice", "indexing"),
        ("onnx.RandomNormal", "other"),
        ("onnx.LayerNormalization", "normalization"),
    ],
)
def test_families(name, expected):
    assert get_op(name).family == expected


@pytest.fixture
def own_ops():
    yield
    for name in [name for name in _registry if name.startswith("own.")]:
        del _registry[name]


def test_a_users_op_has_the_colour_and_the_cost_that_it_declares(own_ops):
    def same(data: TensorType, weight: TensorType, *, rounds: int = 1):
        return data

    def flops(data, weight, *, result, rounds):
        return rounds * weight.size * result.dim(0)

    mix = op("own.mix", family=Family.LINEAR, traits=Trait.TAKES_WEIGHTS, flops=flops)(same)
    squash = op("own.squash", family=Family.ACTIVATION)(same)
    silent = op("own.conv_norm")(same)
    x, w = relay.var("x", shape=("n", 4)), relay.var("w", shape=(4, 4))
    mod = irviz.IRModule.from_expr(silent(squash(mix(x, w, rounds=3), x), x))

    found = irviz.summary(mod, dims={"n": 5}).ops
    assert (found["own.mix"].flops, found["own.mix"].parameter_bytes) == (3 * 16 * 5, 64)
    assert found["own.squash"].flops == 20
    assert found["own.conv_norm"].unknown == 1
    columns = graph_columns(Subject(mod, "main", code="mod"), {"n": 5})["columns"]
    colours = dict(zip(columns["op"], columns["family"], strict=True))
    assert [colours[f"own.{name}"] for name in ("mix", "squash", "conv_norm")] == [
        "linear",
        "activation",
        "other",
    ]
