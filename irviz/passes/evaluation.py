"""Constants, and the calls on them that folding computes."""

import warnings
from typing import Any

import numpy as np

from irviz import runtime
from irviz.analysis.inference import Inference
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Op,
    Operand,
    TensorType,
    Tuple,
)
from irviz.ir.errors import IRVizError
from irviz.ir.facts import known_elements_limit
from irviz.ir.types import tensor_types_in
from irviz.runtime.value import fact_of_value, size_in_bytes

_MOST_ELEMENTS_IN_NUMPY = 2**22


def constants_in(node: Expr) -> list[Constant] | None:
    """The constants that make up `node`, or None unless it is one or a tuple of nothing else."""
    found, pending, opened = [], [node], set()
    while pending:
        part = pending.pop()
        if isinstance(part, Tuple):
            pending.extend(() if part in opened else part.fields)
            opened.add(part)
        elif isinstance(part, Constant) and is_readable(part):
            found.append(part)
        else:
            return None
    return found


def is_readable(constant: Constant) -> bool:
    """Whether `constant` is a dense tensor whose data is there, and the same in every run."""
    return constant.is_fixed and isinstance(constant.tensor.type, TensorType)


def element_count(constant: Constant) -> int:
    """The size of a constant, without reading its data."""
    return sum(
        int(type_.size) for type_ in tensor_types_in(constant.tensor.type) if type_.is_static
    )


def evaluate(call: Call) -> Expr | None:
    """The constant, or tuple of them, that a call on constants gives. None if there is no telling.

    A call that fails, say on an index out of range, is left to fail when the program runs.
    """
    assert isinstance(call.op, Op)
    try:
        operands = list(map(_value, call.args))
        if (result := _in_numpy(call, operands)) is None:
            result = runtime.evaluate_op(call.op, operands, call.attrs)
        return _expression(result)
    except IRVizError:
        return None
    except Exception as error:
        # No program is to blame for this one, and no run may ever reach the call to show it.
        warnings.warn(f"{call.op} is not folded: its kernel raised {error!r}", stacklevel=2)
        return None


def _in_numpy(call: Call, operands: list[Any]) -> object:
    """The result by the rules for known elements, which need nothing compiled, or None."""
    if size_in_bytes(operands) > 8 * _MOST_ELEMENTS_IN_NUMPY:
        return None
    token = known_elements_limit.set(_MOST_ELEMENTS_IN_NUMPY)
    try:
        return Inference().fact(call.anew([Operand(fact_of_value(v)) for v in operands])).whole
    finally:
        known_elements_limit.reset(token)


def _value(node: Expr) -> Any:
    return node.array if isinstance(node, Constant) else tuple(map(_value, node.children))


def _expression(value: object) -> Expr | None:
    if isinstance(value, np.ndarray | np.generic):
        return Constant(value)
    if not isinstance(value, tuple):
        return None
    fields = [field for field in map(_expression, value) if field is not None]
    return Tuple(fields) if len(fields) == len(value) else None
