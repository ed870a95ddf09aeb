"""The conditions on a single node: its type and its attributes."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from irviz.ir import Attrs, Call, Function, Op, TensorType
from irviz.ir.dialect import resolved
from irviz.ir.errors import UnsupportedError
from irviz.patterns.graph import Graph, Node
from irviz.patterns.language import (
    AttrPattern,
    ConditionPattern,
    DataTypePattern,
    ShapePattern,
    TypePattern,
)


def unmet_condition(pattern: ConditionPattern, node: Node, graph: Graph) -> str | None:
    """Why `node` fails the condition that `pattern` adds, or None if it does not."""
    if isinstance(pattern, AttrPattern):
        return _unmet_attribute(pattern.attrs, node)
    type_ = graph.type(node)
    match pattern, type_:
        case TypePattern(type=wanted), _ if type_ == wanted:
            return None
        case DataTypePattern(dtype=wanted), TensorType(dtype=dtype) if dtype == wanted:
            return None
        case ShapePattern(shape=wanted), TensorType(known_shape=shape) if shape == tuple(wanted):
            return None
    return f"its type is {type_}"


def _unmet_attribute(wanted: Attrs, node: Node) -> str | None:
    actual: Mapping[str, Any] = node.attrs if isinstance(node, Call | Function) else {}
    if isinstance(node, Op):
        actual = {name: value for name in wanted if (value := node.get_attr(name)) is not None}
    elif (
        isinstance(node, Call) and isinstance(node.op, Op) and (implied := node.op.dialect.defaults)
    ):
        with suppress(UnsupportedError):
            actual = {**resolved(implied)(node.op.name, actual), **actual}
    for name, value in wanted.items():
        if name not in actual:
            return f"it has no attribute {name!r}"
        if not _is_equal(value, actual[name]):
            return f"its {name} is {actual[name]!r}, not {value!r}"
    return None


def _is_equal(wanted: Any, actual: Any) -> bool:
    if isinstance(wanted, tuple) and isinstance(actual, tuple):
        return len(wanted) == len(actual) and all(map(_is_equal, wanted, actual))
    if isinstance(wanted, float) and isinstance(actual, float):
        # ONNX keeps 32 bits of a float, so a file's 1e-5 is not Python's.
        with np.errstate(over="ignore"):
            return actual in (wanted, float(np.float32(wanted)))
    return bool(wanted == actual) or Attrs({"": wanted}) == Attrs({"": actual})
