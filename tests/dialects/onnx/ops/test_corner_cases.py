"""Single nodes at the edges of the specification, with their inputs both fed and stored."""

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

import irviz
from tests.dialects.onnx.ops.one_node import OneNode, run_and_check_types
from tests.support.onnx_models import run_onnxruntime
from tests.support.onnx_values import assert_same_value

INF, NAN, LAST = np.inf, np.nan, 2**63 - 1


def floats(value):
    return np.array(value, "float32")


def halves(value):
    return np.array(value, "float16")


def ints(value, dtype="int64"):
    return np.array(value, dtype)


def texts(value):
    return np.array(value, object)


def ramp(*shape, dtype="float32"):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def ones(*shape):
    return np.ones(shape, "float32")


WORDS, FLAGS = texts([["b", "a"], ["a", "c"], ["b", "a"]]), np.array([True, False])
NO_COORDINATES = np.zeros((1, 0), "int64")
ONE_EMPTY_SEQUENCE = None, ints([1, 0], "int32"), ones(1, 2, 1)

AS_ONNX_RUNTIME = [
    OneNode("BatchNormalization", 15, floats([1, 2]), *map(floats, ([2], [1], [0], [4]))),
    OneNode("BitShift", 11, *ints([[255, 255], [8, 200]], "uint8"), direction="RIGHT"),
    OneNode("Celu", 12, floats(-3), alpha=2.0),
    OneNode("Celu", 12, floats([-1, 200]), alpha=-1.0),
    OneNode("Clip", 13, floats([INF, -INF, NAN]), floats(0)),
    OneNode("Clip", 11, floats([INF, -INF])),
    OneNode("Clip", 13, floats([0, 5]), floats(3), floats(2)),
    OneNode("GatherND", 13, ramp(2, 2), NO_COORDINATES),
    OneNode("GridSample", 16, ones(1, 1, 2, 2), floats([[[[1e30, 0]]]]), padding_mode="border"),
    OneNode(
        "GRU",
        14,
        ones(1, 2, 1),
        *[ones(1, 3, 1)] * 2,
        *ONE_EMPTY_SEQUENCE,
        outputs=2,
        hidden_size=1,
    ),
    OneNode("Hardmax", 13, ones(2, 0)),
    OneNode("Mean", 13, halves([6e4]), halves([6e4])),
    OneNode("NonZero", 13, floats([[NAN, -0.0], [0, 1e-40]])),
    OneNode("OneHot", 11, ints([0, -1]), ints(3), texts(["off", "on"])),
    OneNode("Pow", 15, floats([-1, -1]), ints([2**24 + 1, 2])),
    OneNode("Pow", 15, ints([0, 1, -1], "int32"), ints(2**32)),
    OneNode("Range", 11, floats(0), floats(0.3), floats(0.1)),
    OneNode("ReverseSequence", 10, WORDS, ints([3, 2])),
    OneNode("RoiAlign", 16, ones(1, 1, 4, 4), floats([[1, 1, 1, 3], [0, 0, 2, 2]]), ints([0, 0])),
    OneNode("ScatterElements", 18, FLAGS, ints([0, 1]), ~FLAGS, reduction="add"),
    OneNode("ScatterElements", 18, WORDS, ints([[2, 0]]), texts([["x", "y"]])),
    OneNode("ScatterND", 18, FLAGS, ints([[0], [1]]), ~FLAGS, reduction="mul"),
    OneNode("ScatterND", 18, floats([1, 2]), NO_COORDINATES, floats([[3, 4]])),
    OneNode("Shape", 15, WORDS, start=1),
    OneNode("Shrink", 9, ints([-2, -1, 1, 2], "int8"), lambd=1.5, bias=0.5),
    OneNode("Shrink", 9, ints([0, 1, 2], "uint8"), lambd=1.5),
    OneNode("Size", 13, WORDS),
    OneNode("STFT", 17, ramp(1, 5, 2), ints(1), None, ints(4)),
    OneNode("Sum", 13, halves([6e4]), halves([6e4]), halves([-6e4])),
    OneNode("Unique", 11, WORDS, axis=0, outputs=4),
    OneNode("Upsample", 7, floats([[[[INF]]]]), mode="linear", scales=[1.0, 1.0, 1.0, 2.5]),
    OneNode("Upsample", 7, floats([[[[INF]]]]), mode="linear", scales=[1.0, 1.0, 1.0, 2.0]),
]
# ONNX Runtime departs from the specification in these, or lacks them.
AS_REFERENCE = [
    OneNode("ArgMax", 13, floats([1, NAN, 3])),
    OneNode("BitShift", 28, ints([-8, 8, -8]), ints([64, -1, -1]), direction="RIGHT"),
    OneNode("LRN", 13, ramp(4, 4, 1, 2), size=2, alpha=0.5),
    OneNode("MaxPool", 19, ramp(1, 1, 6), kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER"),
    OneNode("NonZero", 13, floats(1)),
    OneNode("Pow", 15, ints([2, 3, 7]), ints([64, 65, 22])),
    OneNode("ReduceMean", 18, ones(0, 2), ints([0])),
    OneNode("ReduceSum", 13, ints([LAST, 1])),
    OneNode("Slice", 13, ramp(3), ints([-1]), ints([LAST]), ints([0]), ints([-1])),
]
AS_WRITTEN = [
    (OneNode("Dropout", 7, ones(2), outputs=2), [ones(2), ones(2)]),
    (OneNode("Dropout", 10, ones(2), outputs=2), [ones(2), np.ones(2, bool)]),
    (
        OneNode(
            "MaxPool",
            12,
            ramp(1, 1, 4),
            outputs=2,
            auto_pad="SAME_LOWER",
            ceil_mode=1,
            kernel_shape=[1],
            strides=[2],
        ),
        [floats([[[0, 2]]]), ints([[[0, 2]]])],
    ),
    (OneNode("MeanVarianceNormalization", 13, halves([1000, 1001]), axes=[0]), [halves([-1, 1])]),
    (OneNode("OneHot", 9, ints([-1, 1]), ints(2), floats([0, 1])), [floats([[0, 0], [0, 1]])]),
    (OneNode("Reshape", 14, ones(0, 3, 4), ints([0, 2, -1])), [ones(0, 2, 6)]),
    (OneNode("Trilu", 14, WORDS), [texts([["b", "a"], ["", "c"], ["", ""]])]),
]
REFUSED = [
    (OneNode("ArgMax", 13, ones(0, 2)), "axis 0 of .* is empty, so it has no argmax"),
    (OneNode("Cast", 13, texts(["300"]), to=2), "uint8 cannot hold '300'"),
    (OneNode("Cast", 13, texts(["INF"]), to=6), "int32 cannot hold 'INF'"),
    (
        OneNode("ConstantOfShape", 9, ints([2]), value=numpy_helper.from_array(ones(2))),
        "value must be a single number",
    ),
    (OneNode("CumSum", 14, ones(2), ints([0, 0])), "axis must be a single number"),
    (OneNode("DFT", 17, ones(1, 4, 1), ints(0)), "dft_length must be positive"),
    (OneNode("DFT", 20, ones(1, 4, 3)), "the last axis must be 1 for real numbers or 2"),
    (OneNode("Dropout", 12, ones(2), floats(1), np.array(True)), "less than 1, got 1.0"),
    (OneNode("Einsum", 12, ones(1, 3), equation="ii->i"), "the axes 'i' of .* must have one size"),
    (OneNode("Gemm", 13, ones(1, 2), ones(2, 2), ones(3, 2)), "C must broadcast to"),
    (OneNode("LayerNormalization", 17, ones(1, 2), ones(3, 2)), "Scale must broadcast to"),
    (OneNode("MaxUnpool", 11, ones(1, 1, 2), ints([[[0]]]), kernel_shape=[2]), "have the shape"),
    (OneNode("NonMaxSuppression", 11, ones(1, 2, 4), ones(1, 1, 3)), "do not fit the scores"),
    (OneNode("OneHot", 11, ints([0]), ints(2), ones(3)), "the off value and the on value"),
    (OneNode("Pad", 18, ones(0), ints([1, 1]), mode="edge"), "'edge' has nothing to copy"),
    (OneNode("Pow", 15, ints([0]), ints([-1])), "zero is raised to a negative power"),
    (OneNode("QuantizeLinear", 13, ones(2, 1), ones(2)), r"the scale must be Tensor\[\(1\)"),
    (OneNode("Range", 11, floats(0), floats(INF), floats(1)), "must be finite, got inf"),
    (OneNode("Resize", 13, ones(0), None, None, ints([2])), "cannot be resized from 0 to 2"),
    (OneNode("Resize", 13, ones(2), None, None, ints([-1])), "cannot be resized from 2 to -1"),
    (OneNode("ReverseSequence", 10, ones(2, 2), ints([1])), "2 sequences need as many lengths"),
    (OneNode("RNN", 14, *[ones(1, 1, 1)] * 3, direction="up"), "with direction='up'"),
    (OneNode("ScatterND", 18, WORDS, ints([[0]]), WORDS[:1], reduction="add"), "on strings"),
    (OneNode("STFT", 17, ones(1, 4, 1), ints(0), None, ints(2)), "frame_step must be positive"),
    (OneNode("STFT", 17, ones(1, 4, 1), ints(1), None, ints(9)), "spans 9 does not fit"),
    (OneNode("TopK", 11, ones(2), ints([1, 1]), outputs=2), "k must be a single number"),
]


def assert_gives(case, expected):
    for model, feed in (case.fed(), case.stored()):
        assert_same_value(run_and_check_types(model, feed), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("case", AS_ONNX_RUNTIME, ids=str)
def test_as_onnx_runtime(case):
    assert_gives(case, run_onnxruntime(*case.fed()))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", AS_REFERENCE, ids=str)
def test_as_the_reference_evaluator(case):
    model, feed = case.fed()
    assert_gives(case, ReferenceEvaluator(model).run(None, feed))


@pytest.mark.parametrize(("case", "expected"), AS_WRITTEN, ids=[str(c) for c, _ in AS_WRITTEN])
def test_as_the_specification_words_it(case, expected):
    assert_gives(case, expected)


@pytest.mark.parametrize(("case", "message"), REFUSED, ids=[str(c) for c, _ in REFUSED])
def test_invalid_use_is_an_error_that_names_the_node(case, message):
    for model, feed in (case.fed(), case.stored()):
        with pytest.raises(irviz.IRVizError, match=f"onnx.{case.node.op_type}.*{message}"):
            irviz.run(irviz.load(model), feed, fallback=False)


def test_a_remainder_of_zero_has_the_sign_of_the_divisor():
    left, right = floats([4, -4, 0]), floats([-2, 2, -1])
    (rest,) = run_and_check_types(*OneNode("Mod", 28, left, right).fed())
    assert rest.tobytes() == np.mod(left, right).tobytes()


def test_an_unsorted_top_k_does_not_pass_for_a_sorted_one():
    node = OneNode("TopK", 11, floats([3, 1, 5, 0, 4]), ints([3]), sorted=0, outputs=2)
    values, indices = run_and_check_types(*node.fed())
    assert (values.tolist(), indices.tolist()) == ([3, 5, 4], [0, 2, 4])
