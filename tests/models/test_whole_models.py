"""Real models, against ONNX Runtime."""

import random

import numpy as np
import onnx
import onnxruntime
import pytest

import irviz
from irviz import runtime
from irviz.analysis.extraction import cut
from irviz.analysis.inference import infer
from irviz.formats.onnx import to_model
from irviz.ir import Call, Constant, Tuple, TupleGetItem, Var, post_order
from irviz.ir.types import substitute_dims
from irviz.runtime.value import type_of
from tests.support.onnx_models import run_onnxruntime
from tests.support.whole_models import CNNS, whole_model

SLOW = ["minilm_quantized", "piper", "kokoro", *CNNS]
# One rounding moves a quantised value by a whole step, and Kokoro takes sines of large phases.
AMPLIFY_ROUNDING = ("minilm_quantized", "kokoro")


@pytest.fixture(
    scope="module", params=["minilm", *(pytest.param(n, marks=pytest.mark.slow) for n in SLOW)]
)
def model(request):
    return whole_model(request.param)


def assert_close(actual, expected, name):
    assert type_of(actual) == type_of(expected), name
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, name)
        return
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4 * scale, err_msg=name)


def computed_nodes(model):
    nodes = post_order(model.module["main"].body)
    named = [node for node in nodes if isinstance(node, Call | TupleGetItem) and node.span]
    return [node for node in named if node.span.tensor in model.reference]


def is_random(node):
    return isinstance(node, Call) and node.op.is_random


def on_reference_inputs(model, node):
    def given(operand):
        if isinstance(operand, Constant | Tuple):
            return operand.array if isinstance(operand, Constant) else ()
        return model.reference[operand.name_hint if type(operand) is Var else operand.span.tensor]

    if isinstance(node, TupleGetItem):
        return on_reference_inputs(model, node.tuple_value)[node.index]
    return runtime.evaluate_op(node.op, [given(operand) for operand in node.args], node.attrs)


def test_every_tensor_has_onnx_runtimes_value(model):
    nodes = computed_nodes(model)
    values = irviz.values(model.module, model.feed, fallback=False)
    if any(map(is_random, nodes)):
        # What another seed changes is noise, which no two runtimes share.
        onnxruntime.set_seed(1)
        again = model.run_reference()
        same = {name for name in again if np.array_equal(again[name], model.reference[name])}
        nodes = [node for node in nodes if node.span.tensor in same]
    assert len(nodes) > 0.9 * len(computed_nodes(model))
    for node in nodes:
        name = node.span.tensor
        node_by_node = model.name in AMPLIFY_ROUNDING
        actual = on_reference_inputs(model, node) if node_by_node else values[name]
        assert_close(actual, model.reference[name], name)


def test_the_whole_run_gives_onnx_runtimes_output(model):
    actual, *_ = irviz.run(model.module, model.feed, fallback=False)
    expected = model.reference[model.proto.graph.output[0].name]
    if model.name == "kokoro":
        # The sign of the noise in ONNX Runtime's STFT picks a phase, and the waveform follows it.
        assert actual.shape == expected.shape
        assert np.isfinite(actual).all()
        values = irviz.values(model.module, model.feed, fallback=False)
        generator = "/decoder/decoder/generator"
        # The sine of a large phase makes a rounding error some hundred times larger.
        for user, tolerance in (("m_source/l_sin_gen/Sin_output_0", 1e-5), ("Div_output_0", 1e-2)):
            for part in values.numbering.resolve(f"{generator}/{user}").args:
                wanted = model.reference[part.span.tensor]
                gap = np.linalg.norm(values[part.span.tensor] - wanted)
                assert gap < tolerance * np.linalg.norm(wanted), part.span.tensor
        stft, output = f"{generator}/STFT_output_0", model.proto.graph.output[0].name
        rest = cut(model.module, output, inputs=stft).module
        (guided,) = irviz.run(rest, model.feed | {stft: model.reference[stft]}, fallback=False)
        assert_close(guided, expected, "the output, from ONNX Runtime's STFT")
    elif model.name in AMPLIFY_ROUNDING:
        assert actual.shape == expected.shape
        assert np.corrcoef(actual.ravel(), expected.ravel())[0, 1] > 0.95
    else:
        assert_close(actual, expected, "the output")


def test_symbolic_types_hold_for_the_sizes_run(model):
    inference = infer(model.module)
    inference.check()
    sizes = {
        str(dim): size
        for param in model.module["main"].params
        if param.name_hint in model.feed
        for dim, size in zip(
            param.type_annotation.shape, model.feed[param.name_hint].shape, strict=True
        )
    }
    for node in computed_nodes(model):
        inferred, name = substitute_dims(inference.type(node), sizes), node.span.tensor
        assert inferred.has_rank, name
        assert inferred.is_compatible(type_of(model.reference[name])), name
        # Only the two that speak have sizes that depend on data.
        assert inferred.is_static or model.name in ("piper", "kokoro"), name


def test_make_static_leaves_no_shape_of_a_known_tensor(model):
    shapes = {name: value.shape for name, value in model.feed.items()}
    static = irviz.make_static(model.module, shapes=shapes, warn=False)
    inference = infer(static)
    inference.check()
    calls = [node for node in post_order(static["main"]) if isinstance(node, Call)]
    measured = [call.args[0] for call in calls if call.op.name == "onnx.Shape"]
    assert not [node.span.tensor for node in measured if inference.type(node).is_static]
    assert model.name != "minilm" or len(calls) <= 318

    saved = to_model(static)
    onnx.checker.check_model(saved)
    for output, actual in zip(saved.graph.output, run_onnxruntime(saved, model.feed), strict=True):
        assert_close(actual, model.reference[output.name], output.name)


def test_random_cuts_reproduce_the_whole_models_values(model):
    rng, nodes = random.Random(0), computed_nodes(model)
    named = set(nodes)
    for output in rng.choices([node for node in nodes if not is_random(node)], k=20):
        inside = {output}
        for _ in range(rng.randint(0, 8)):
            inside |= {child for node in inside for child in node.children if not is_random(child)}
        inside |= {node.tuple_value for node in inside if isinstance(node, TupleGetItem)}
        edge = {child for node in inside for child in node.children if child in named} - inside
        piece = cut(model.module, [output.span.tensor], inputs=sorted(n.span.tensor for n in edge))

        saved = to_model(piece.module)
        onnx.checker.check_model(saved)
        feed = {name: model.reference[name] for name in piece.sources if name in model.reference}
        (actual,) = run_onnxruntime(saved, feed)
        assert_close(actual, model.reference[output.span.tensor], output.span.tensor)
