"""A node of an old opset runs rightly or is refused, and one that ONNX forbids is a type error."""

import re
from collections import defaultdict

import numpy as np
import onnx
import pytest

import irviz
from irviz.analysis.inference import infer
from irviz.ir.errors import TypeInferenceError, UnsupportedError
from tests.dialects.onnx.ops.one_node import OneNode, run_and_check_types
from tests.support.onnx_cases import node_cases
from tests.support.onnx_models import run_onnxruntime
from tests.support.onnx_values import as_value, assert_same_value


def ramp(*shape, dtype="float32"):
    return (np.arange(np.prod(shape)).reshape(shape) - 2).astype(dtype)


X, W, SQUARE = ramp(1, 2, 5), ramp(2, 2, 2), ramp(1, 3, 3)
STATISTICS = [np.ones(2, "float32")] * 4

COMPUTED = [
    (OneNode("PRelu", 6, SQUARE - 9, ramp(3)), (SQUARE - 9) * ramp(3, 1)),
    (OneNode("PRelu", 1, X - 9, ramp(2)), (X - 9) * ramp(2, 1)),
    (OneNode("PRelu", 7, SQUARE - 9, ramp(3)), (SQUARE - 9) * ramp(3)),
    (OneNode("Concat", 1, X, X), np.concatenate([X, X], 1)),
    (OneNode("Selu", 1, ramp(1)), 1.0507 * 1.6732 * np.expm1(ramp(1))),
    (OneNode("Reshape", 1, X, shape=[5, -1]), X.reshape(5, 2)),
    (OneNode("Gemm", 6, W[0], W[1], ramp(2), broadcast=1), W[0] @ W[1] + ramp(2)),
    (OneNode("Dropout", 6, X, is_test=1), X),
    (OneNode("BatchNormalization", 6, X, *STATISTICS, is_test=1, epsilon=0.0), X),
    (OneNode("Clip", 1, X, min=0.0), np.maximum(X, 0)),
]
REFUSED = [
    OneNode("Add", 6, SQUARE, ramp(3), broadcast=1, axis=1),
    OneNode("Pow", 1, SQUARE, ramp(3), broadcast=1, axis=1),
    OneNode("Less", 1, X, ramp(2), broadcast=1, axis=1),
    OneNode("BatchNormalization", 6, X, *STATISTICS),
    OneNode("Cast", 1, X, to="INT32"),
    OneNode("Dropout", 6, X),
    OneNode("GRU", 1, ramp(1, 1, 1), ramp(1, 3, 1), ramp(1, 3, 1), hidden_size=1),
    OneNode("LpPool", 1, X),
    OneNode("Pad", 1, ramp(3, 2), paddings=[0, 0, 2, 0]),
    OneNode("Split", 1, ramp(2), np.ones(2, "float32"), outputs=2),
    OneNode("Tile", 1, X, ramp(1) + 4, ramp(1) + 2),
    OneNode("Upsample", 1, ramp(1, 1, 2, 2), height_scale=2.0, width_scale=2.0),
]
FORBIDDEN = [
    (OneNode("Conv", 11, X, W, pads=[-1, 0]), r"pads must be at least 0, got \[-1, 0\]"),
    (OneNode("ConvTranspose", 11, X, W, pads=[0, -1]), "pads must be at least 0"),
    (OneNode("MaxPool", 12, X, kernel_shape=[2], pads=[-1, 0], outputs=2), "pads must be"),
    (OneNode("AveragePool", 11, X, kernel_shape=[2], strides=[0]), "strides must be at least 1"),
    (OneNode("Conv", 11, X, W, dilations=[0]), "dilations must be at least 1"),
    (OneNode("Conv", 11, X, W, group=0), "group must be at least 1"),
    (OneNode("Conv", 11, X, W, group=2), "does not fit the weight"),
    (OneNode("Conv", 11, X, W, auto_pad="SAME"), "auto_pad must be one of"),
    (OneNode("Conv", 11, X, W, auto_pad="VALID", pads=[1, 1]), "cannot both be given"),
    (OneNode("ConvTranspose", 11, X, W, output_padding=[1]), "must be under each stride"),
    (OneNode("Conv", 11, X, W.astype("float16")), "X and W must have one dtype"),
    (OneNode("MatMul", 13, W.astype("float16"), W), "A and B must have one dtype"),
    (OneNode("Clip", 13, X, np.array(0.0)), "input and min must have one dtype"),
    (OneNode("Sqrt", 13, ramp(2, dtype="int32")), "X cannot be int32 in opset 13"),
    (OneNode("Where", 16, X, X, X), "condition cannot be float32"),
    (OneNode("Reshape", 14, X, np.array([-1], "int32")), "shape cannot be int32"),
    (OneNode("Relu", 14, X, X), "at most 1"),
    (OneNode("Transpose", 13, X, perm=[0, -1, 1]), "perm must be at least 0"),
]


@pytest.mark.parametrize(("case", "expected"), COMPUTED, ids=[str(c) for c, _ in COMPUTED])
def test_an_old_node_means_what_it_meant(case, expected):
    assert_same_value(run_and_check_types(*case.fed()), [expected], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("case", REFUSED, ids=str)
def test_an_old_node_that_differs_is_refused(case):
    model, feed = case.fed()
    with pytest.raises(UnsupportedError, match=f"onnx.{case.node.op_type} with"):
        irviz.run(irviz.load(model), feed, fallback=False)


@pytest.mark.parametrize(("case", "message"), FORBIDDEN, ids=[str(c) for c, _ in FORBIDDEN])
def test_what_onnx_forbids_is_a_type_error(case, message):
    model, feed = case.fed()
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        run_onnxruntime(model, feed)
    with pytest.raises(TypeInferenceError, match=message):
        infer(irviz.load(model)).check()


@pytest.mark.parametrize("opset", [10, 17, 22])
def test_indices_of_a_max_pool_skip_a_window_in_the_padding(opset):
    window = {"kernel_shape": [2], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
    case = OneNode("MaxPool", opset, X, outputs=2, **window)
    expected = run_onnxruntime(*case.fed())
    for model, feed in (case.fed(), case.symbolic()):
        assert_same_value(run_and_check_types(model, feed), expected, rtol=0, atol=0)


def restated(case, opset):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.opset_import[0].version, model.ir_version = opset, 10
    for output in model.graph.output:
        output.ClearField("type")
    return model


def agree(actual, expected):
    try:
        assert_same_value(list(actual), list(expected), rtol=2e-3, atol=1e-4)
    except AssertionError:
        return False
    return True


@pytest.mark.slow
def test_every_change_of_meaning_that_onnx_runtime_shows():
    """onnx's node cases in each earlier version of their op, where the result then changes."""
    versions, differing, compared = defaultdict(set), [], 0
    for schema in onnx.defs.get_all_schemas_with_history():
        versions[schema.domain, schema.name].add(max(schema.since_version, 7))
    for case in node_cases():
        node, *others = case.model.graph.node
        if others or node.domain or re.search("dropout|bernoulli", case.name):
            continue
        names = [declared.name for declared in case.model.graph.input]
        feed = dict(zip(names, as_value(list(case.data_sets[0][0])), strict=False))
        newer = None
        for opset in sorted(versions["", node.op_type], reverse=True):
            try:
                expected = run_onnxruntime(restated(case, opset), feed)
            except Exception:  # The node is not valid there, or ONNX Runtime lacks it.
                continue
            # From its own opset on, the case itself is the authority.
            is_older = opset < case.model.opset_import[0].version
            if is_older and newer is not None and not agree(expected, newer):
                actual = irviz.run(irviz.load(restated(case, opset)), feed, fallback=False)
                differing += [] if agree(actual, expected) else [f"{case.name} in opset {opset}"]
                compared += 1
            newer = expected
    assert differing == []
    assert compared >= 10
