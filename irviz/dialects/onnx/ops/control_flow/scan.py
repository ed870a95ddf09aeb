"""Scan. In opset 8 it has a first input of lengths, and each tensor a first axis for a batch."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from irviz.dialects.onnx.ops.control_flow.body_types import settled, stacked_type
from irviz.dialects.onnx.ops.control_flow.trips import Rows, counting_trips, make_trip, no_rows
from irviz.dialects.onnx.ops.declaration import host_kernel
from irviz.dialects.onnx.ops.node import Body
from irviz.dialects.relay.ops.rules import Ints, with_dims
from irviz.ir import ANY, Array, Dim, Fact, Family, TensorType, Trait, Type
from irviz.ir.errors import RunError, TypeRuleError
from irviz.runtime.value import type_of


def _without_axis(type_: Type, axis: int) -> Type:
    if not (isinstance(type_, TensorType) and type_.has_rank):
        return type_
    return with_dims(type_, axis)


def _length(type_: Type, axis: int) -> Dim:
    return type_.dim(axis) if isinstance(type_, TensorType) and type_.has_rank else ANY


def _each(values: Ints | None, count: int) -> Ints:
    """An attribute that has a number for each of `count` tensors, and is 0 by default."""
    if values and len(values) != count:
        raise TypeRuleError(f"{list(values)} must have {count} numbers")
    return values or (0,) * count


def _scan_types(
    *inputs: Fact,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Ints | None,
    scan_output_axes: Ints | None,
    opset: int,
) -> tuple[Type, ...]:
    is_batched = opset < 9
    types = [fact.type for fact in inputs[is_batched:]]
    batch = _length(types[-1], 0)
    if is_batched:
        types = [_without_axis(type_, 0) for type_ in types]
    initial, scanned = types[:-num_scan_inputs], types[-num_scan_inputs:]
    axes = _each(scan_input_axes, num_scan_inputs)
    items = [Fact(type_) for type_ in map(_without_axis, scanned, axes)]
    carried, outputs = settled(initial, lambda state: body(*state, *items))
    count, produced = _length(scanned[0], axes[0]), outputs[len(carried) :]
    stacked = zip(produced, _each(scan_output_axes, len(produced)), strict=True)
    results = [*carried, *(stacked_type(fact.type, count, axis) for fact, axis in stacked)]
    return tuple(stacked_type(type_, batch) if is_batched else type_ for type_ in results)


@counting_trips()
def _run_scan(
    *inputs: Array,
    body: Body,
    num_scan_inputs: int,
    directions: Ints | None,
    scan_input_axes: Ints | None,
    scan_input_directions: Ints | None,
    scan_output_axes: Ints | None,
    scan_output_directions: Ints | None,
    opset: int,
) -> tuple[Array, ...]:
    closure = body.function

    def scan(tensors: Sequence[Array]) -> list[Array]:
        state, rows = list(tensors[:-num_scan_inputs]), Rows()
        axes = _each(scan_input_axes, num_scan_inputs)
        backwards = _each(scan_input_directions or directions, num_scan_inputs)
        scanned = list(zip(tensors[-num_scan_inputs:], axes, backwards, strict=True))
        if len(lengths := {tensor.shape[axis] for tensor, axis, _ in scanned}) > 1:
            raise RunError(f"the scan inputs differ in length: {sorted(lengths)}")
        for index in range(*lengths):
            taken = (closure.row(x, ~index if back else index, axis) for x, axis, back in scanned)
            outputs = make_trip(body, *state, *taken)
            state = outputs[: len(state)]
            rows.add(outputs[len(state) :])
        stacks = rows.stacked(body)
        if not rows.count:
            items = [_without_axis(type_of(tensor), axis) for tensor, axis, _ in scanned]
            stacks = no_rows(body, [*map(type_of, state), *items], len(state))
        placed = _each(scan_output_axes, len(stacks)), _each(scan_output_directions, len(stacks))
        return state + [
            closure.moved(partial(_placed, axis, back), stack)
            for stack, axis, back in zip(stacks, *placed, strict=True)
        ]

    if opset >= 9:
        return tuple(scan(inputs))
    lengths, *tensors = inputs
    states, scanned = tensors[:-num_scan_inputs], tensors[-num_scan_inputs:]
    batches = _scan_batches(scan, closure, lengths, states, scanned)
    return tuple(closure.stacked(column) for column in zip(*batches, strict=True))


def _placed(axis: int, backwards: int, stack: Array) -> Array:
    return np.moveaxis(stack[:: -1 if backwards else 1], 0, axis)


def _padded(length: int, rows: Array) -> Array:
    return np.pad(rows, [(0, length - len(rows))] + [(0, 0)] * (rows.ndim - 1))


def _scan_batches(
    scan: Callable[[Sequence[Array]], list[Array]],
    closure: Any,
    lengths: Array | None,
    states: Sequence[Array],
    scanned: Sequence[Array],
) -> Iterator[list[Array]]:
    """The results for each item of the batch. Past its length, the scan outputs are zero."""
    batch, longest = scanned[0].shape[:2]
    lengths = np.full(batch, longest) if lengths is None else lengths
    if lengths.shape != (batch,) or not ((lengths >= 0) & (lengths <= longest)).all():
        raise RunError(f"sequence_lens must be {batch} numbers from 0 to {longest}")
    for n, length in enumerate(lengths):
        taken = (closure.moved(itemgetter((n, slice(length))), x) for x in scanned)
        results = scan([*(closure.row(state, n) for state in states), *taken])
        stacks = (closure.moved(partial(_padded, longest), x) for x in results[len(states) :])
        yield [*results[: len(states)], *stacks]


host_kernel("Scan", _run_scan, _scan_types, family=Family.CONTROL, traits=Trait.LOOPS)
