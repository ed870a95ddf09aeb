"""Comparing the values of ONNX programs: tensors of any dtype, sequences and optionals."""

import numpy as np
import onnx

from irviz.ir import OptionalType
from irviz.runtime.value import type_of


def as_value(stored):
    """A test case's input or output as irviz holds it."""
    if isinstance(stored, onnx.TensorProto):
        return onnx.numpy_helper.to_array(stored)
    if isinstance(stored, list):
        return [as_value(item) for item in stored]
    return None if stored is None else np.asarray(stored)


def assert_same_value(actual, expected, *, rtol, atol):
    if expected is None or isinstance(expected, list):
        assert type(actual) is type(expected)
        for pair in zip(actual or [], expected or [], strict=True):
            assert_same_value(*pair, rtol=rtol, atol=atol)
        return
    assert type_of(actual) == type_of(expected)
    if "float" not in expected.dtype.name:
        np.testing.assert_array_equal(actual.tolist(), expected.tolist())
        return
    if expected.dtype.name == "bfloat16":
        # As in onnx's own runner: two units in the last place.
        rtol = max(rtol, 2**-6)
    np.testing.assert_allclose(actual.astype("float64"), expected.astype("float64"), rtol, atol)


def assert_has_type(value, type_, name=""):
    """`type_` may say less than the value does, but nothing else."""
    if isinstance(type_, OptionalType) and value is not None:
        type_ = type_.element
    assert type_.is_compatible(type_of(value)), f"{name} is {type_of(value)}, not {type_}"
