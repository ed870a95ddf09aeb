"""Computing an op on constants: with NumPy where the op's rules can, and else with its kernel."""

from typing import Any

import numpy as np

from irviz import runtime
from irviz.analysis.inference import fact_of
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Fact,
    Op,
    Operand,
    TensorType,
    Tuple,
    TupleGetItem,
    post_order,
)
from irviz.ir.dtypes import STRING, numpy_dtype
from irviz.ir.types import tensor_types_in
from irviz.runtime.limits import checked_bytes, claim_memory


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
        if call.op.check is not None:
            call.op.check(*map(_value, call.args), **call.attrs)
        result = _on_host(call)
        if result is not None:
            return result
        return _expression(runtime.evaluate_op(call.op, list(map(_value, call.args)), call.attrs))
    except Exception:  # A kernel, a user's too, may fail in any way.
        return None


def _on_host(call: Call) -> Expr | None:
    """Follow decompositions down to ops that have a rule for their elements."""
    assert isinstance(call.op, Op)
    constants = constants_in(Tuple(call.args)) or []
    if any(constant.array.dtype == object for constant in constants):
        return None
    facts = list(map(_fact, call.args))
    operands = list(map(Operand, facts))
    result = fact_of(Call(call.op, operands, call.attrs))
    if result.value is not None:
        return Constant(result.value)
    type_ = result.type
    if call.op.elements is not None and isinstance(type_, TensorType) and type_.is_static:
        claim_memory(checked_bytes(type_))
        elements = call.op.elements(*facts, **call.attrs)
        if elements is None or np.asarray(elements).dtype == object or type_.dtype == STRING:
            return None
        array = np.asarray(elements).reshape(type_.concrete_shape)
        return Constant(array.astype(numpy_dtype(type_.dtype)))
    if call.op.decompose is None:
        return None
    given: dict[Expr, Expr] = dict(zip(operands, call.args, strict=True))
    return _decomposition_on_host(call.op.decompose(*operands, **call.attrs), given)


def _decomposition_on_host(root: Expr, done: dict[Expr, Expr]) -> Expr | None:
    for part in post_order(root, skip=done):
        new: Expr | None = part.with_children([done[child] for child in part.children])
        if isinstance(new, TupleGetItem):
            new = new.tuple_value.children[new.index]
        elif isinstance(new, Call) and isinstance(new.op, Op) and not new.op.is_random:
            if new.op.check is not None:
                new.op.check(*map(_value, new.args), **new.attrs)
            new = _on_host(new)
        if new is None or constants_in(new) is None:
            return None
        done[part] = new
    return _expression(_value(done[root]))


def _fact(node: Expr) -> Fact:
    if isinstance(node, Constant):
        return Fact(node.tensor.type, node.array)
    return Fact.of_fields(tuple(map(_fact, node.children)))


def _value(node: Expr) -> Any:
    return node.array if isinstance(node, Constant) else tuple(map(_value, node.children))


def _expression(value: object) -> Expr | None:
    if isinstance(value, np.ndarray | np.generic):
        return Constant(value)
    if not isinstance(value, tuple):
        return None
    fields = [field for field in map(_expression, value) if field is not None]
    return Tuple(fields) if len(fields) == len(value) else None
