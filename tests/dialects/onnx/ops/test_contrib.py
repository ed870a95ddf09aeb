"""ONNX Runtime's own ops, against its schemas and its results."""

import math
import subprocess
import sys
from functools import cache

import numpy as np
import onnx
import pytest
from onnxruntime.capi import _pybind_state

import irviz
from irviz import relay
from irviz.analysis.inference import infer
from irviz.dialects.onnx.ops import declaration_of
from irviz.dialects.onnx.ops.contrib import nchwc
from irviz.dialects.onnx.ops.contrib.signatures import CONTRIB_OPS, contrib_schema
from irviz.ir import ANY, Family, TupleType
from irviz.ir.errors import IRVizError, RunError, TypeInferenceError, UnsupportedError
from irviz.ir.types import substitute_dims
from tests.dialects.onnx.ops import contrib_nodes
from tests.dialects.onnx.ops.contrib_nodes import COMPUTED, DECLINED, TABLES, grouped, ms, real
from tests.dialects.onnx.ops.one_node import run_and_check_types
from tests.support.onnx_models import run_onnxruntime


def op_type_of(case):
    return f"{case.node.domain}.{case.node.op_type}".lstrip(".")


# Each op's last node, which tends to use the most of it.
ONE_OF_EACH = list({op_type_of(case): case for case in COMPUTED}.values())
ON_FLOATS = [
    case for case in ONE_OF_EACH if case.feed["x0"].dtype == np.float32 and case.feed["x0"].ndim
]
DECOMPOSED = [case for case in ONE_OF_EACH if declaration_of(op_type_of(case)).decompose]


@cache
def reference_schemas():
    return {f"{s.domain}.{s.name}".lstrip("."): s for s in _pybind_state.get_all_operator_schema()}


def expected_of(case):
    if case.node.domain.endswith("nchwc") and not has_nchwc():
        pytest.skip("ONNX Runtime has no NCHWc ops for this processor")
    return run_onnxruntime(*case.symbolic())


def has_nchwc():
    return any(k.domain.endswith("nchwc") for k in _pybind_state.get_all_opkernel_def())


def assert_close(actual, expected, tolerance=1e-4):
    for own, reference in zip(actual, expected, strict=True):
        assert own.shape == reference.shape
        if reference.dtype.kind == "f":
            np.testing.assert_allclose(own, reference, rtol=tolerance, atol=tolerance)
        else:
            # A value half-way between two steps may be rounded either way.
            steps = abs(own.astype(int) - reference)
            assert own.dtype == reference.dtype and steps.max() <= 1 and steps.mean() < 0.05


def with_symbols(case):
    """The first input's sizes are named, but for those of features and channels."""
    model, feed = case.symbolic()
    for dim in model.graph.input[0].type.tensor_type.shape.dim:
        if dim.dim_param and int(dim.dim_param[1:]) >= 16:
            dim.dim_value = int(dim.dim_param[1:])
    return model, feed


def result_types(model, feed):
    module = irviz.load(model)
    inference = infer(module)
    inference.check()
    sizes = {f"n{size}": size for value in feed.values() for size in value.shape}
    result = substitute_dims(inference.type(module["main"].body), sizes)
    return list(result.fields) if isinstance(result, TupleType) else [result]


def in_dtype(case, dtype):
    model, feed = case.fed()
    for info in model.graph.input:
        if info.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            info.type.tensor_type.elem_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return model, {k: v.astype(dtype) if v.dtype == np.float32 else v for k, v in feed.items()}


@pytest.mark.parametrize("op_type", CONTRIB_OPS)
def test_a_signature_agrees_with_onnx_runtimes_schema(op_type):
    own, reference = contrib_schema(op_type), reference_schemas()[op_type]
    options = [formal.option.name for formal in own.inputs]
    assert options == [formal.option.name for formal in reference.inputs][: len(options)]
    for name, attribute in own.attributes.items():
        theirs = reference.attributes[name]
        assert (attribute.type.name, attribute.required) == (theirs.type.name, theirs.required)
        if (default := onnx.AttributeProto.FromString(theirs._default_value)).type:
            assert attribute.default_value == default
    assert declaration_of(op_type).family is not Family.OTHER


def test_every_op_has_a_node_to_try():
    tried = set(map(op_type_of, COMPUTED + DECLINED))
    assert CONTRIB_OPS - tried == {"com.microsoft.BiasSplitGelu", "com.microsoft.GemmFastGelu"}


@pytest.mark.parametrize("case", COMPUTED, ids=str)
def test_types_and_values_are_onnx_runtimes(case):
    expected, (model, feed) = expected_of(case), with_symbols(case)
    assert result_types(model, feed) == [irviz.ir.TensorType(x.shape, x.dtype) for x in expected]
    assert_close(irviz.run(irviz.load(model), feed, fallback=False), expected)


@pytest.mark.parametrize("case", ON_FLOATS, ids=str)
def test_in_float64(case):
    expected, actual = expected_of(case), run_and_check_types(*in_dtype(case, np.float64))
    assert_close(actual, expected)
    assert actual[0].dtype == (np.float64 if expected[0].dtype.kind == "f" else expected[0].dtype)


@pytest.mark.parametrize("case", ON_FLOATS, ids=str)
def test_in_float16_it_is_rounded_once(case):
    if declaration_of(op_type_of(case)).family is Family.QUANTIZATION:
        pytest.skip("it divides in the dtype of its scale")
    expected_of(case)
    model, feed = in_dtype(case, np.float16)
    wide = {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in feed.items()}
    actual = run_and_check_types(model, feed)
    assert actual[0].dtype == np.float16
    np.testing.assert_allclose(actual[0], run_onnxruntime(case.fed()[0], wide)[0], 6e-4, 1e-5)


@pytest.mark.parametrize("case", DECOMPOSED, ids=str)
def test_from_onnx_gives_relay_ops_that_save_again(case, tmp_path):
    expected, (model, feed) = expected_of(case), case.fed()
    module, params = relay.frontend.from_onnx(model)
    assert "onnx." not in str(module)
    irviz.save(module, tmp_path / "again.onnx")
    weights = {name: value.numpy() for name, value in params.items()}
    assert_close(irviz.run(module, feed | weights, fallback=False), expected)


@pytest.mark.parametrize("case", DECLINED, ids=str)
def test_what_is_not_computed_is_typed_and_left_to_the_fallback(case):
    expected, (model, feed) = expected_of(case), with_symbols(case)
    assert result_types(model, feed) == [irviz.ir.TensorType(x.shape, x.dtype) for x in expected]
    with pytest.raises(UnsupportedError):
        irviz.run(irviz.load(model), feed, fallback=False)
    assert_close(irviz.run(irviz.load(model), feed), expected)


def test_an_attribute_of_a_later_release_is_not_passed_over():
    model, feed = ms("Gelu", real(3), sharpness=2.0).fed()
    with pytest.raises(UnsupportedError, match="has no attribute 'sharpness'"):
        irviz.run(irviz.load(model), feed)


def test_the_gelus_that_only_a_gpu_runs_in_onnx_runtime():
    x, weight, bias = real(2, 3, 4), real(4, 4), real(4)
    value, gate = np.split(x + bias, 2, axis=-1)
    expected = value * gate * (1 + np.vectorize(math.erf)(gate / 2**0.5)) / 2
    assert_close(run_and_check_types(*ms("BiasSplitGelu", x, bias).fed()), [expected])
    expected = expected_of(ms("FastGelu", x @ weight, bias))
    assert_close(run_and_check_types(*ms("GemmFastGelu", x, weight, bias).fed()), expected)


IDS, TABLE = np.int32([[0, 1, 2]]), real(3, 4)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (grouped(1, 5, [7], total=6), "seqlens_k must be from 0 to 5, got 6"),
        (grouped(1, 2, [6]), "seqlens_k must be from 0 to 2, got 5"),
        (grouped(1, 12, [13], *TABLES, do_rotary=1), "a position must be from 0 to 11, got 12"),
        (ms("RotaryEmbedding", real(1, 3, 16), np.int64([10]), *TABLES), "from 0 to 9, got 10"),
        (ms("EmbedLayerNormalization", -IDS, None, TABLE, TABLE, None, *TABLE[:2]), "ID -2"),
        (ms("EmbedLayerNormalization", IDS, None, TABLE, TABLE[:2], None, *TABLE[:2]), "range"),
        (ms("Attention", real(1, 3, 4), real(4, 12), real(12), num_heads=3), "among 3 heads"),
        (ms("Attention", real(1, 3, 4), real(4, 12), real(1), num_heads=2), "the bias must be"),
        (ms("SkipLayerNormalization", real(1, 3, 4), real(2, 3, 4), real(4)), "skip must"),
    ],
    ids=str,
)
def test_bad_operands_are_an_error_and_no_value(case, message):
    model, feed = case.fed()
    with pytest.raises((RunError, TypeInferenceError), match=message):
        irviz.run(irviz.load(model), feed, fallback=False)


def test_the_length_of_a_cache_that_only_a_run_can_tell():
    case = grouped(1, 5, [6])
    model, feed = case.fed()
    assert result_types(model, feed)[1].shape == (1, 2, ANY, 16)
    assert_close(run_and_check_types(model, feed), expected_of(case))


@pytest.mark.parametrize(
    ("case", "count"),
    [
        (
            ms("FusedMatMul", real(7, 2, 3), real(2, 7, 5), transA=1, transBatchA=1),
            2 * 2 * 3 * 7 * 5,
        ),
        (
            ms("Attention", real(2, 3, 6), real(6, 24), real(24), num_heads=2),
            # The projection, then for each pair of tokens two products and two softmaxes.
            2 * 6 * 6 * 24 + 2 * 3 * 3 * (2 * 2 * 8 + 2 * 5),
        ),
        (grouped(1, 5, [6]), 6 * (2 * 2 * 64 + 4 * 5)),
    ],
    ids=str,
)
def test_flops(case, count):
    assert irviz.summary(irviz.load(case._model(case.deciding)[0])).total.flops == count


@pytest.mark.parametrize("case", ONE_OF_EACH + DECLINED, ids=str)
def test_every_op_has_a_cost(case):
    module = irviz.load(case._model(case.deciding)[0])
    is_free = declaration_of(op_type_of(case)).family in (Family.LAYOUT, Family.INDEXING)
    assert (irviz.summary(module).total.flops == 0) == is_free


def test_the_block_is_the_one_that_onnx_runtime_takes_here():
    (padded,) = expected_of(ms("nchwc.ReorderInput", real(1, 4, 1, 1)))
    assert padded.shape[1] == nchwc.block_size()


@pytest.mark.parametrize("block", [8, 16])
def test_a_model_from_another_processor(block, tmp_path):
    """In a process of its own, which lacks ONNX Runtime."""
    x, weight = real(1, 32, 3, 3), real(16, 32, 2, 2)
    (y,) = run_onnxruntime(*contrib_nodes.OneNode("Conv", 21, x, weight).fed())

    def blocked(x):
        return x.reshape(-1, block, *x.shape[2:]).transpose(0, 2, 3, 1).reshape(x.shape)

    tiles = weight.reshape(-1, block, 32 // block, block, 2, 2).transpose(0, 2, 4, 5, 3, 1)
    case = ms("nchwc.Conv", blocked(x), tiles.reshape(weight.shape))
    onnx.save(case.stored()[0], tmp_path / "m.onnx")
    program = f"""
import os, sys
sys.modules["onnxruntime"] = None
os.environ["IRVIZ_NCHWC_BLOCK"] = "{block}"
import irviz, numpy
numpy.save("y.npy", irviz.run(irviz.load("m.onnx"), {{}})[0])"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert_close([np.load(tmp_path / "y.npy")], [blocked(y)])


def test_channels_that_contradict_the_block_are_an_error(monkeypatch):
    monkeypatch.setattr(nchwc, "block_size", lambda: 16)
    model, feed = ms("nchwc.GlobalMaxPool", real(1, 24, 2, 2)).fed()
    with pytest.raises(IRVizError, match=r"24 channels do not fit blocks of 16.*IRVIZ_NCHWC_BLOCK"):
        irviz.run(irviz.load(model), feed)
