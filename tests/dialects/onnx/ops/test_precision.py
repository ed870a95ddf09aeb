"""A node in any float dtype gives the float64 result, rounded once."""

import re
import zlib

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from irviz.ir import Family, composite_op, get_op
from irviz.ir.operator import _registry
from tests.dialects.onnx.ops.one_node import OneNode
from tests.support.onnx_cases import node_cases
from tests.support.onnx_values import as_value

DTYPES = ["float16", "bfloat16", "float32", "float64"]
# Tiny numbers cancel against 1, and squares of the large ones pass float16's largest.
SCALES = [1e-4, 1, 30, 300]
MOVING = (Family.LAYOUT, Family.INDEXING, Family.CONTROL, Family.QUANTIZATION, Family.OTHER)


# On one side or the other these have coordinates, constants or steps in float32.
PARTLY_FLOAT32 = (
    "Attention", "DeformConv", "Erf", "GeGLU", "GridSample", "GroupNormalization", "LRN",
    "LayerNormalization", "LinearAttention", "RMSNormalization", "Resize",
)  # fmt: skip
# Random, or refused.
LEFT_OUT = re.compile("dropout|ceil_mode_is_True")


def computes(op):
    return (op.decompose or op.kernel) and (op.widens or op.family not in MOVING)


def richest_cases():
    """For each op that does arithmetic, onnx's case with the most inputs and attributes."""
    best = {}
    for case in node_cases():
        node, *others = case.model.graph.node
        op = get_op(f"onnx.{node.op_type}")
        if others or node.domain or not computes(op) or LEFT_OUT.search(case.name):
            continue
        inputs = as_value(list(case.data_sets[0][0]))
        if getattr(inputs[0 if node.op_type != "Where" else 1], "dtype", None) == np.float32:
            richness = min(x.size for x in inputs) > 0, len(inputs) + len(node.attribute)
            best.setdefault(node.op_type, []).append((richness, case.name, case, inputs))
    return {op_type: max(found, key=lambda f: f[:2])[2:] for op_type, found in best.items()}


CASES = richest_cases()


def retyped(case, inputs):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for declared, value in zip(model.graph.input, inputs, strict=True):
        declared.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(value.dtype)
    for declared in model.graph.output:
        declared.ClearField("type")
    return model


def cast(inputs, dtype):
    is_float = ("float", "bfloat")
    return [x.astype(dtype) if x.dtype.name.startswith(is_float) else x for x in inputs]


def assert_rounded_once(actual, truth, op_type, context):
    """Half a step of the dtype, and some steps of what it computes in, at the largest element."""
    if actual.dtype.kind in "biu":
        return np.testing.assert_array_equal(actual, truth, context)
    info = ml_dtypes.finfo(actual.dtype)
    # A saturated gate cancels against 1.
    largest = np.abs(truth[np.isfinite(truth)]).max(initial=op_type == "GRU")
    noise = 1e-11 if actual.dtype == np.float64 and op_type not in PARTLY_FLOAT32 else 3e-5
    lost = float(info.smallest_subnormal if actual.dtype == np.float16 else info.tiny)
    expected = np.where(np.isinf(truth.astype(actual.dtype)), truth * np.inf, truth)
    rtol, atol = float(info.eps) / 2, noise * min(largest, float(info.max)) + lost
    np.testing.assert_allclose(actual.astype(np.float64), expected, rtol, atol, err_msg=context)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("op_type", CASES)
def test_against_the_reference_in_float64(op_type):
    case, given = CASES[op_type]
    rng = np.random.default_rng(zlib.crc32(op_type.encode()))
    names = [declared.name for declared in case.model.graph.input]
    reference = ReferenceEvaluator(retyped(case, cast(given, "float64")))
    for dtype in DTYPES:
        module = irviz.load(retyped(case, cast(given, dtype)))
        for scale in SCALES:
            factors = rng.uniform(0.5, 1, given[0].shape) * scale
            first = given[0] * factors if given[0].dtype == np.float32 else given[0]
            inputs = cast([np.asarray(first), *given[1:]], dtype)
            truths = reference.run(None, dict(zip(names, cast(inputs, "float64"), strict=True)))
            results = irviz.run(module, dict(zip(names, inputs, strict=True)), fallback=False)
            for result, truth in zip(results, truths, strict=True):
                assert_rounded_once(
                    result, np.asarray(truth), op_type, f"{case.name} {dtype} at {scale}"
                )


def halves(values):
    return np.array(values, "float16")


ROUNDED_ONCE = [
    (OneNode("Gemm", 13, halves([[300, 300]]), halves([[300], [300]]), alpha=0.125), [[22500]]),
    (OneNode("Gemm", 13, halves([[100]]), halves([[100]]), alpha=1e-8), [[1e-4]]),
    (OneNode("Conv", 11, *[halves([[[200, 200]]])] * 2, halves([-60000])), [[[20000]]]),
    (OneNode("Mean", 13, halves([6e4]), halves([6e4])), [6e4]),
    (OneNode("HardSwish", 14, halves([-3])), [0]),
    (OneNode("ReduceL2", 13, halves([300, 400]), keepdims=0), 500),
    (OneNode("LeakyRelu", 16, halves([-1e4]), alpha=1e-8), [-1e-4]),
    # Its largest number is the dtype's, so it must not be widened.
    (OneNode("Clip", 13, halves([np.inf])), [65504]),
]


@pytest.mark.parametrize(("case", "exact"), ROUNDED_ONCE, ids=[str(c) for c, _ in ROUNDED_ONCE])
def test_it_holds_when_folded_translated_and_saved(case, exact):
    model, feed = case.fed()
    in_relay, _ = relay.frontend.from_onnx(model)
    folded = relay.transform.FoldConstant()(irviz.load(case.stored()[0]))
    results = [
        irviz.run(irviz.load(model), feed),
        irviz.run(folded, {}),
        irviz.run(in_relay, feed),
        irviz.run(irviz.load(to_model(in_relay)), feed),
    ]
    for (result,) in results:
        assert result.dtype == np.float16
        np.testing.assert_allclose(result, halves(exact), rtol=0, atol=1e-7)


def test_a_node_that_becomes_one_op_gets_no_casts():
    model, _ = OneNode("MatMul", 13, halves([[1]]), halves([[1]])).fed()
    assert "cast" not in str(relay.frontend.from_onnx(model)[0])


def test_a_relay_op_rounds_once_also_when_saved_as_several():
    a, b = (relay.var(name, shape=(1,), dtype="float16") for name in "ab")
    module = irviz.IRModule.from_expr(relay.floor_divide(a, b))
    feed = {"a": halves([3074]), "b": halves([3])}  # In float16 the quotient rounds up to 1025.
    assert irviz.run(module, feed)[0] == 1024
    assert ReferenceEvaluator(to_model(module)).run(None, feed)[0] == 1024


def test_a_users_op_rounds_once():
    square_root_of_square = composite_op("own.norm", family=Family.ELEMENTWISE)(
        lambda data: relay.sqrt(data * data)
    )
    del _registry["own.norm"]
    call = square_root_of_square(relay.var("x", shape=(1,), dtype="float16"))
    assert irviz.run(call, {"x": halves([300])})[0] == 300


@pytest.mark.parametrize("value", [12.3, 100.1])
@pytest.mark.parametrize(("opset", "count"), [(18, 2), (21, 4)])
def test_a_constant_group_normalises_to_its_bias(value, opset, count):
    x, bias = np.full((1, 4, 64), value, "float32"), np.arange(count, dtype="float32")
    model, feed = OneNode("GroupNormalization", opset, x, bias + 1, bias, num_groups=2).fed()
    (result,) = irviz.run(irviz.load(model), feed, fallback=False)
    np.testing.assert_allclose(result[0, :, 0], bias.repeat(4 // count), atol=1e-4)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_a_subnormal_is_never_picked_wrongly(dtype):
    tiny = float(ml_dtypes.finfo(dtype).tiny) / 4
    low, zero = np.full((1, 1, 2), -tiny).astype(dtype), np.zeros((), dtype)
    first, last = (np.array([[pair]]).astype(dtype) for pair in ([-tiny, 0], [0, -tiny]))
    cases = [
        OneNode("Relu", 14, low),
        OneNode("PRelu", 16, low, zero),
        OneNode("Clip", 13, low, zero),
        OneNode("Max", 13, first, last),
        OneNode("Min", 13, -first, -last),
        *(OneNode("ReduceMax", 13, x) for x in (first, last)),
        *(OneNode("ReduceMin", 13, -x) for x in (first, last)),
        *(OneNode("GlobalMaxPool", 22, x) for x in (first, last)),
        *(OneNode("MaxPool", 22, last, kernel_shape=[2], outputs=n) for n in (1, 2)),
    ]
    for case in cases:
        model, feed = case.fed()
        result = irviz.run(irviz.load(model), feed)[0]
        assert not (result.view(f"uint{8 * result.itemsize}") << 1).any(), case  # All but the sign.
