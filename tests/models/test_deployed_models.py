"""Fused and quantised models are typed, computed, made static, costed and cut like any other."""

import warnings

import numpy as np
import onnx
import pytest

import irviz
from irviz.analysis.extraction import CutWarning
from irviz.ir.types import substitute_dims
from tests.support.deployed_models import RECIPES, deployed_feed, deployed_path
from tests.support.onnx_models import run_onnxruntime
from tests.support.whole_models import WholeModel

QUICK = ("minilm_fused", "resnet18_nchwc", "resnet18_qoperator", "smollm2_short_4bit")
NAMES = [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in RECIPES]


@pytest.fixture(scope="module", params=NAMES)
def model(request):
    name = request.param
    feed = deployed_feed(name, batch=1 if name.startswith("resnet") else 2)
    return WholeModel(name, onnx.load(deployed_path(name)), feed)


def nodes_of(model):
    """Those whose results are used."""
    nodes = [node for node in model.proto.graph.node if node.op_type != "Constant"]
    return [node for node in nodes if outputs_of(model, node)]


def outputs_of(model, node):
    return [name for name in node.output if name in model.reference]


def fed_to(model, node):
    """The operands that are not constants."""
    constants = {n.output[0] for n in model.proto.graph.node if n.op_type == "Constant"}
    return [
        name for name in dict.fromkeys(node.input) if name in model.reference.keys() - constants
    ]


def sizes_of(model):
    return {
        dim.dim_param: size
        for info in model.proto.graph.input
        for dim, size in zip(
            info.type.tensor_type.shape.dim, model.feed[info.name].shape, strict=True
        )
        if dim.dim_param
    }


def rounds_its_values(model):
    """Then one value that rounds the other way changes many after it."""
    return any(x.dtype in (np.uint8, np.int8, np.float16) for x in model.reference.values())


def assert_close(actual, expected, name):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), name
    if expected.dtype in (np.uint8, np.int8):
        steps = abs(actual.astype(int) - expected)
        assert steps.max() <= 1 and steps.mean() < 0.002, name
    else:
        share = {np.float32: 1e-4, np.float16: 3e-3}.get(expected.dtype.type, 0)
        tolerance = share * float(abs(expected).max(initial=0))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=name)


def test_every_value_has_the_type_of_onnx_runtimes(model):
    types, sizes = irviz.types(model.module), sizes_of(model)
    for name, value in model.reference.items():
        assert substitute_dims(types[name], sizes) == irviz.ir.TensorType(value.shape, value.dtype)


def one_of_each_op(model):
    return {node.op_type: node for node in nodes_of(model)}.values()


def assert_computed_alone(model, node):
    given = {name: model.reference[name] for name in fed_to(model, node)}
    piece = irviz.extract(model.module, outputs_of(model, node), inputs=list(given))
    values = irviz.values(piece, given, fallback=False)
    for name in outputs_of(model, node):
        assert_close(values[name], model.reference[name], name)


def test_it_computes_what_onnx_runtime_does(model):
    values = irviz.values(model.module, model.feed, fallback=False)
    if not rounds_its_values(model):
        for name, expected in model.reference.items():
            assert_close(values[name], expected, name)
        return
    output = model.proto.graph.output[0].name
    assert np.corrcoef(values[output].ravel(), model.reference[output].ravel())[0, 1] > 0.995
    for node in one_of_each_op(model):
        assert_computed_alone(model, node)


@pytest.mark.slow
def test_every_node_of_a_model_that_rounds_is_right_on_onnx_runtimes_operands(model):
    if not rounds_its_values(model):
        pytest.skip("its whole run is compared")
    for node in nodes_of(model):
        assert_computed_alone(model, node)


def test_it_becomes_static(model, tmp_path):
    with warnings.catch_warnings(action="error"):
        static = irviz.make_static(model.module, sizes_of(model))
    irviz.save(static, tmp_path / "static.onnx")
    graph = onnx.load(tmp_path / "static.onnx").graph
    assert "Shape" not in {node.op_type for node in graph.node}
    types = irviz.types(irviz.load(tmp_path / "static.onnx"))
    assert all(types[name].is_static for node in graph.node for name in node.output if name)
    outputs = run_onnxruntime(tmp_path / "static.onnx", model.feed)
    for info, value in zip(model.proto.graph.output, outputs, strict=True):
        assert_close(value, model.reference[info.name], info.name)


def test_its_cost_is_that_of_the_model_it_came_from(model):
    source = model.name
    while RECIPES.get(source, [None])[0]:
        source = RECIPES[source][0]
    original = irviz.load(deployed_path(source.removesuffix("_quantized")))
    sizes = {name: 128 if "length" in name else 1 for name in sizes_of(model)}
    own, expected = (irviz.summary(m, dims=sizes).total for m in (model.module, original))
    assert own.unknown == 0
    assert own.flops == pytest.approx(expected.flops, rel=0.02)


def assert_cut_runs(model, outputs, inputs, path):
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", CutWarning)
        irviz.save(irviz.extract(model.module, outputs, inputs=inputs), path)
    graph = onnx.load(path).graph
    actual = run_onnxruntime(path, {info.name: model.reference[info.name] for info in graph.input})
    for name, value in zip(outputs, actual, strict=True):
        # ONNX Runtime rounds to float16 only at a model's edges, and a cut makes new ones.
        dtype = np.float16 if "float16" in model.name and value.dtype.kind == "f" else value.dtype
        assert_close(value.astype(dtype), model.reference[name].astype(dtype), name)


def test_a_node_of_each_op_can_be_cut_out(model, tmp_path):
    for node in one_of_each_op(model):
        assert_cut_runs(model, outputs_of(model, node), fed_to(model, node), tmp_path / "cut.onnx")


@pytest.mark.slow
def test_it_can_be_cut_at_every_node(model, tmp_path):
    """Into the node alone, all up to it, and all after it."""
    path, last = tmp_path / "cut.onnx", [info.name for info in model.proto.graph.output]
    # Each half of the whole decoder is hundreds of megabytes. Its short form has the same nodes.
    every = 100 if model.name == "smollm2" else 1
    for number, node in enumerate(nodes_of(model)):
        outputs = outputs_of(model, node)
        assert_cut_runs(model, outputs, fed_to(model, node), path)
        if number % every == 0:
            assert_cut_runs(model, outputs, [], path)
            if inner := [name for name in outputs if name not in last]:
                assert_cut_runs(model, last, inner, path)


@pytest.mark.parametrize("name", ["smollm2_short", pytest.param("smollm2", marks=pytest.mark.slow)])
def test_a_decoder_goes_on_from_its_cache(name):
    """Token by token it gives what ONNX Runtime gives for the whole text at once."""
    module, whole = irviz.load(deployed_path(name)), deployed_feed(name, batch=1, length=7)
    expected, *_ = run_onnxruntime(deployed_path(name), whole)
    feed = dict(whole)
    for start, end in ((0, 4), (4, 6), (6, 7)):
        feed["input_ids"] = whole["input_ids"][:, start:end]
        feed["attention_mask"] = whole["attention_mask"][:, :end]
        logits, *caches = irviz.run(module, feed, fallback=False)
        assert_close(logits, expected[:, start:end], "logits")
        feed.update(zip((key for key in whole if key.startswith("past")), caches, strict=True))


def test_a_decoder_costs_two_flops_for_each_weight_and_token():
    path = deployed_path("smollm2_short")
    graph = onnx.load(path).graph
    multiplied = {node.input[1] for node in graph.node if node.op_type == "MatMul"}
    weights = sum(np.prod(t.dims) for t in graph.initializer if t.name in multiplied)
    sizes = {"sequence_length": 8, "past_sequence_length": 0, "total_sequence_length": 8}
    total = irviz.summary(irviz.load(path), dims=sizes).total
    assert total.flops == pytest.approx(2 * weights * 8, rel=0.02)


def test_a_decoder_runs_on_its_own_samples():
    path = deployed_path("smollm2_short")
    feed = irviz.sample_inputs(module := irviz.load(path))
    for own, expected in zip(irviz.run(module, feed), run_onnxruntime(path, feed), strict=True):
        assert_close(own, expected, "an output")
