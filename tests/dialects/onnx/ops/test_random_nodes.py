"""Random nodes of each op in each of its opsets give the values and types of ONNX Runtime."""

from itertools import cycle

import pytest

from tests.dialects.onnx.ops.one_node import OneNode, run_and_check_types
from tests.dialects.onnx.ops.random_nodes import RECIPES, random_node, versions
from tests.support.onnx_models import run_onnxruntime
from tests.support.onnx_values import assert_same_value

FORMS = OneNode.fed, OneNode.symbolic, OneNode.stored
OP_TYPES = [op_type for op_type in RECIPES if versions(op_type)]


def answered(op_type, count):
    """Those of `count` nodes that ONNX Runtime computes, with its outputs. It lacks many dtypes."""
    for seed in range(count):
        case = random_node(op_type, seed)
        try:
            outputs = run_onnxruntime(*case.fed())
        except Exception:
            continue
        yield case, outputs


def assert_agrees(case, expected, form):
    tolerance = 2e-2 if any(value.dtype == "float16" for value in case.feed.values()) else 1e-4
    try:
        actual = run_and_check_types(*form(case))
        assert_same_value(actual, expected, rtol=tolerance, atol=tolerance)
    except Exception as error:
        error.add_note(f"{form.__name__}, in {case!r}")
        raise


@pytest.mark.parametrize(("op_type", "form"), list(zip(OP_TYPES, cycle(FORMS))))
def test_the_oldest_version(op_type, form):
    """onnx's own node tests have only the newest."""
    cases = answered(op_type, 4 * len(versions(op_type)))
    assert_agrees(*min(cases, key=lambda pair: pair[0].opset), form)


@pytest.mark.slow
@pytest.mark.parametrize("op_type", OP_TYPES)
def test_many_nodes_in_every_form(op_type):
    cases = list(answered(op_type, 24))
    assert cases
    for case, expected in cases:
        for form in FORMS:
            assert_agrees(case, expected, form)
