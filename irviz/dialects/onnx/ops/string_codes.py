"""Ops that only move elements work on strings too: on a number for each, turned back afterwards."""

from typing import Any

import numpy as np

from irviz import runtime
from irviz.ir import Array, Fact, Op, TensorType, Type, get_op
from irviz.ir.dtypes import STRING
from irviz.ir.errors import UnsupportedError
from irviz.ir.types import map_tensor_types
from irviz.runtime.value import is_tensor, map_arrays

MOVES_ELEMENTS = frozenset(
    [
        "CenterCropPad", "Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "GatherElements",
        "GatherND", "OneHot", "Pad", "Reshape", "ReverseSequence", "Scatter", "ScatterElements",
        "ScatterND", "Slice", "SpaceToDepth", "Split", "Squeeze", "TensorScatter", "Tile",
        "Transpose", "Trilu", "Unsqueeze", "Where",
    ]
)  # fmt: skip


def holds_strings(fact: Fact) -> bool:
    """Whether the value is a tensor of strings."""
    return isinstance(fact.type, TensorType) and fact.type.dtype == STRING


def on_strings(name: str) -> Op:
    """The op `name` as a kernel whose results are strings."""
    numeric = get_op(name)

    def rule(*facts: Fact, **attrs: Any) -> Type:
        assert numeric.rule is not None
        coded = [Fact(f.tensor.with_dtype("int64")) if holds_strings(f) else f for f in facts]
        result = numeric.rule(*coded, **attrs)
        type_ = result.type if isinstance(result, Fact) else result
        return map_tensor_types(type_, lambda tensor: tensor.with_dtype(STRING))

    def kernel(*values: Any, **attrs: Any) -> Any:
        if attrs.get("reduction", "none") != "none":
            raise UnsupportedError(f"irviz cannot compute {name} with a reduction on strings")
        codes = {"": 0}  # What Pad and Trilu fill in.

        def encoded(texts: Array) -> Array:
            numbers = [codes.setdefault(text, len(codes)) for text in texts.reshape(-1).tolist()]
            return np.array(numbers, np.int64).reshape(texts.shape)

        coded = [encoded(v) if is_tensor(v) and v.dtype.kind in "OSUT" else v for v in values]
        moved = runtime.evaluate_op(numeric, coded, attrs)
        table = np.array(list(codes), object)
        return map_arrays(moved, lambda numbers: table[numbers.reshape(-1)].reshape(numbers.shape))

    return Op(name, rule=rule, reads_facts=True, kernel=kernel, eager=True)
