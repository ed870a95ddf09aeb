"""Loop."""

from typing import Any

import numpy as np

from irviz.analysis.inference import Inference
from irviz.dialects.onnx.ops.control_flow import trips
from irviz.dialects.onnx.ops.control_flow.body_types import settled, stacked_type
from irviz.dialects.onnx.ops.control_flow.conditional import truth
from irviz.dialects.onnx.ops.declaration import host_kernel
from irviz.dialects.onnx.ops.node import Body, only_element
from irviz.dialects.onnx.ops.optionals import contents
from irviz.ir import (
    ANY,
    UNKNOWN,
    Array,
    Fact,
    Family,
    OptionalType,
    TensorType,
    Trait,
    Tuple,
    Type,
    dims,
)
from irviz.ir.errors import RunError
from irviz.runtime.value import type_of


def _shape_of_one(body: Body, position: int) -> tuple[int, ...]:
    """The trip's number and the condition are scalars, unless the body declares them as vectors."""
    declared = body.declared_types[position : position + 1]
    is_vector = any(isinstance(t, TensorType) and t.known_shape == (1,) for t in declared)
    return (1,) if is_vector else ()


def _loop_types(
    limit: Fact | None, condition: Fact | None, *initial: Fact, body: Body
) -> tuple[Type, ...]:
    trip = Fact(TensorType(_shape_of_one(body, 0), "int64"))
    # The body runs only while the condition holds.
    going = Fact.of(TensorType(_shape_of_one(body, 1), "bool"), True)
    if condition is not None and isinstance(condition.type, TensorType):
        going = Fact.of(condition.type, True) if condition.type.size == 1 else Fact(condition.type)
    goes_on: list[Fact] = []

    def step(carried: list[Fact]) -> list[Fact]:
        outputs = body(trip, going, *carried)
        goes_on[:] = outputs[:1]
        return outputs[1:]

    carried, outputs = settled([fact.type for fact in initial], step)
    never_stops = all(f.value is not None and f.value.all() for f in (condition or going, *goes_on))
    count = dims.maximum(limit.dims[0], 0) if never_stops and limit and limit.dims else ANY
    # What starts as an optional ends as a plain value if the body gives it back as one.
    finals = [
        type_ if isinstance(last.type, OptionalType) else contents(type_)
        for type_, last in zip(carried, outputs, strict=False)
    ]
    return *finals, *(stacked_type(fact.type, count) for fact in outputs[len(carried) :])


@trips.counting_trips()
def _run_loop(
    limit: Array | None, condition: Array | None, *initial: Any, body: Body
) -> tuple[Any, ...]:
    most = trips.MAX_LOOP_TRIPS
    count = most + 1 if limit is None else int(only_element("the trip count", limit))
    # The standard lets a loop without a condition ignore its body's. ONNX Runtime does not.
    going = np.full(_shape_of_one(body, 1), True) if condition is None else condition
    carried, rows, trip_shape = list(initial), trips.Rows(), _shape_of_one(body, 0)
    is_endless = count > most and _never_stops(body)
    for trip in range(count):
        if not truth(going):
            break
        if trip == most or is_endless:
            raise RunError(f"the loop runs more than {most:,} times, which is the limit")
        going, *outputs = trips.make_trip(body, np.full(trip_shape, trip), going, *carried)
        carried = outputs[: len(initial)]
        rows.add(outputs[len(initial) :])
    if rows.count:
        return *carried, *rows.stacked(body)
    arguments = [TensorType(trip_shape, "int64"), *map(type_of, (going, *initial))]
    return *carried, *trips.no_rows(body, arguments, 1 + len(initial))


def _never_stops(body: Body) -> bool:
    """Whether the body only hands its condition on, or gives a constant true."""
    function = body.function.function
    inference = Inference(body.function.machine.module)
    # The sizes that a body declares may hold on the first trip only.
    for position, param in enumerate(function.params):
        going = Fact.of(TensorType((), "bool"), True)
        inference.assume(param, going if position == 1 else Fact(UNKNOWN))
    result = function.body
    again = inference.fact(result.fields[0] if isinstance(result, Tuple) else result).value
    return again is not None and bool(again.all())


host_kernel(
    "Loop",
    _run_loop,
    _loop_types,
    limits=f"more than {trips.MAX_LOOP_TRIPS:,} trips",
    family=Family.CONTROL,
    traits=Trait.LOOPS,
)
