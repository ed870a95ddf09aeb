"""The node tests of the installed onnx package, through `irviz.backend`."""

import re
from fnmatch import fnmatch
from pathlib import Path

import onnx
import pytest

from irviz import backend
from irviz.analysis.inference import infer
from irviz.ir import TupleType
from irviz.ir.errors import UnsupportedError
from irviz.ir.types import substitute_dims
from irviz.runtime.value import type_of
from tests.support.onnx_cases import node_cases
from tests.support.onnx_values import as_value, assert_has_type, assert_same_value

LINES = Path(__file__).with_name("refused.txt").read_text().splitlines()
REFUSED = dict(line.split() for line in LINES if line and not line.startswith("#"))
RANDOM = re.compile(r"test_(bernoulli|training_dropout(?!_zero_ratio))")
# Their own tolerance is finer than their expected values' rounding: 2e-7 for an exact 0, and two
# float16 steps.
LOOSER = {
    "test_dft_inverse": {"atol": 1e-6},
    "test_dft_inverse_opset19": {"atol": 1e-6},
    "test_attention_4d_causal_fp16": {"rtol": 2e-3},
    "test_attention_4d_causal_fp16_expanded": {"rtol": 2e-3},
    # One float32 step of a tanh near -1, magnified by adding 1 to it.
    "test_geglu_tanh": {"atol": 1e-6},
    "test_geglu_tanh_expanded": {"atol": 1e-6},
}
# Before opset 29, LogSoftmax written out takes the log of a sum that rounds to exactly 1.
LOOSER |= {
    f"test_logsoftmax_small_log_probability_{dtype}_axis_{axis}_expanded{version}": {"atol": atol}
    for dtype, atol in (("float16", 1e-4), ("float32", 1e-7), ("float64", 1e-16))
    for axis in (0, 1, -1)
    for version in ("", "_ver18")
}
# An expanded case is another with its function body written out. The others are slow to compile.
SLOW = re.compile(r"_expanded|test_linear_attention|test_attention_3d")
CASES = {case.name: case for case in node_cases()}


def refused_op(name):
    return next((op for pattern, op in REFUSED.items() if fnmatch(name, pattern)), None)


def output_types(model):
    module = backend.prepare(model).module
    inference = infer(module)
    inference.check()
    result = inference.type(module["main"].body)
    return result.fields if isinstance(result, TupleType) else [result]


def with_symbolic_inputs(case):
    """The model with a symbol for each size, and the small integer inputs as constants."""
    model, sizes = onnx.ModelProto(), {}
    model.CopyFrom(case.model)
    inputs = list(zip(model.graph.input, map(as_value, case.data_sets[0][0]), strict=False))
    for number, (declared, value) in enumerate(inputs):
        if not declared.type.HasField("tensor_type"):
            continue
        if number and value.ndim <= 1 and value.dtype.name in ("int32", "int64"):
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
            model.graph.input.remove(declared)
            continue
        for dim in declared.type.tensor_type.shape.dim:
            if dim.dim_value > 1:
                sizes[f"n{dim.dim_value}"] = dim.dim_value
                dim.dim_param = f"n{dim.dim_value}"
    for declared in model.graph.output:
        declared.ClearField("type")
    return model, sizes


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * bool(SLOW.search(n))) for n in CASES]
)
def test_case(name):
    case = CASES[name]
    model, types = backend.prepare(case.model), output_types(case.model)
    for stored_inputs, stored_outputs in case.data_sets:
        inputs, outputs = as_value(list(stored_inputs)), as_value(list(stored_outputs))
        for expected, type_ in zip(outputs, types, strict=True):
            assert_has_type(expected, type_)
        if op := refused_op(name):
            with pytest.raises(UnsupportedError, match=op):
                model.run(inputs)
        elif RANDOM.match(name):
            assert list(map(type_of, model.run(inputs))) == list(map(type_of, outputs))
        else:
            tolerance = {"rtol": case.rtol, "atol": case.atol} | LOOSER.get(name, {})
            assert_same_value(list(model.run(inputs)), outputs, **tolerance)


def test_symbolic_types_never_contradict_the_expected_outputs():
    for name, case in CASES.items():
        if "_expanded" not in name:
            model, sizes = with_symbolic_inputs(case)
            for expected, type_ in zip(case.data_sets[0][1], output_types(model), strict=True):
                assert_has_type(as_value(expected), substitute_dims(type_, sizes), name)


def test_nearly_every_case_is_answered():
    answered = [name for name in CASES if not (refused_op(name) or RANDOM.match(name))]
    assert len(answered) >= 0.95 * len(CASES)


def test_every_refusal_listed_has_a_case():
    assert [p for p in REFUSED if not any(fnmatch(name, p) for name in CASES)] == []
