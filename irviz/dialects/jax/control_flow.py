"""`scan`, `while` and `cond`. Their bodies run a call at a time, so that each trip can be seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from irviz.analysis.inference import Inference
from irviz.ir import Array, BodyRef, Fact, Family, Op, TensorType, Trait, TupleType, Type
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import RunError
from irviz.ir.types import tensor_types_in
from irviz.runtime.limits import checked_bytes, claim_memory
from irviz.runtime.value import Value

MOST_WHILE_TRIPS = 100_000


def _results(operands: Sequence[Any], body: BodyRef, *own: Any, trip: int | None = None) -> Any:
    """What a body gives for its `own` inputs: Facts for Facts, and else values."""
    function, *outer = operands[body.operand :][: 1 + body.captures]
    if isinstance(function, Fact):
        assert function.apply is not None
        return list(tensor_types_in(function.apply(*own, *outer).type))
    result = function(*own, *outer, trip=trip)
    return list(result) if isinstance(result, tuple) else [result]


def as_type(types: Sequence[Type]) -> Type:
    return types[0] if len(types) == 1 else TupleType(types)


def as_value(values: Sequence[Array]) -> Value:
    return values[0] if len(values) == 1 else tuple(values)


def _scan_type(*operands: Fact, body: BodyRef, length: int, reverse: bool, num_carry: int) -> Type:
    carried = [Fact(each.type) for each in operands[:num_carry]]
    scanned = [each.tensor for each in operands[num_carry : body.operand]]
    rows = [Fact(TensorType(each.shape[1:], each.dtype)) for each in scanned]
    results = _results(operands, body, *carried, *rows)
    stacks = [TensorType((length, *row.shape), row.dtype) for row in results[num_carry:]]
    return as_type([*results[:num_carry], *stacks])


def _scan(*operands: Any, body: BodyRef, length: int, reverse: bool, num_carry: int) -> Value:
    """A trip goes by its row, so that a gradient's, which runs backwards, has its step's number."""
    carried, closure = operands[:num_carry], operands[body.operand]
    kinds = list(tensor_types_in(Inference().type(closure.function.body)))[num_carry:]
    claim_memory(2 * length * sum(map(checked_bytes, kinds)))
    columns: list[list[Array]] = [[] for _ in kinds]
    for trip in range(length)[:: -1 if reverse else 1]:
        rows = [closure.row(each, trip) for each in operands[num_carry : body.operand]]
        results = _results(operands, body, *carried, *rows, trip=trip)
        carried = results[:num_carry]
        for column, row in zip(columns, results[num_carry:], strict=True):
            column.append(row)
    stacks = [
        closure.stacked(column[:: -1 if reverse else 1])
        if length
        else np.empty((0, *kind.concrete_shape), numpy_dtype(kind.dtype))
        for column, kind in zip(columns, kinds, strict=True)
    ]
    return as_value([*carried, *stacks])


def _while_type(*operands: Fact, body: BodyRef, condition: BodyRef) -> Type:
    carried = [Fact(each.type) for each in operands[: condition.operand]]
    _results(operands, condition, *carried)
    return as_type(_results(operands, body, *carried))


def _while(*operands: Any, body: BodyRef, condition: BodyRef) -> Value:
    carried, closure = operands[: condition.operand], operands[body.operand]
    for trip in range(MOST_WHILE_TRIPS + 1):
        (going,) = _results(operands, condition, *carried, trip=trip)
        if not going.any():
            return as_value(carried)
        results = _results(operands, body, *carried, trip=trip)
        if not going.all():
            # Under `vmap` each item has a condition of its own, and stays as it is once that fails.
            def kept(new: Array, old: Array, going: Array = going) -> Array:
                return np.where(
                    going.reshape(going.shape + (1,) * (new.ndim - going.ndim)), new, old
                )

            results = [closure.moved(kept, *pair) for pair in zip(results, carried, strict=True)]
        carried = results
    raise RunError(f"the loop runs more than {MOST_WHILE_TRIPS:,} times, which is the limit")


def _cond_type(*operands: Fact, branches: Sequence[BodyRef]) -> Type:
    return as_type([_results(operands, branch) for branch in branches][-1])


def _cond(*operands: Any, branches: Sequence[BodyRef]) -> Value:
    index = int(operands[0])
    return as_value(_results(operands, branches[index if 0 <= index < len(branches) else -1]))


OPS = {
    name: Op(
        name,
        rule=rule,
        reads_facts=True,
        kernel=kernel,
        eager=True,
        family=Family.CONTROL,
        traits=traits,
    )
    for name, rule, kernel, traits in (
        ("jax.scan", _scan_type, _scan, Trait.LOOPS),
        ("jax.while", _while_type, _while, Trait.LOOPS),
        ("jax.cond", _cond_type, _cond, Trait.BRANCHES),
    )
}
