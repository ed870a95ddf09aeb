"""If, Loop, Scan and SequenceMap. Their bodies run one call at a time, outside any jit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count as count_from
from typing import Any

import numpy as np

from irviz.analysis.inference import Inference
from irviz.formats.onnx.ops.declaration import kernel
from irviz.formats.onnx.ops.node import Body
from irviz.formats.onnx.ops.sequences import contents, element_type
from irviz.formats.onnx.ops.windows import Ints
from irviz.ir import (
    ANY,
    UNKNOWN,
    Array,
    Dim,
    Fact,
    OptionalType,
    SequenceType,
    TensorType,
    Tuple,
    TupleType,
    Type,
    dims,
)
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import RunError, TypeRuleError
from irviz.ir.types import join_types
from irviz.runtime.limits import MAX_TENSOR_BYTES
from irviz.runtime.value import type_of

MAX_LOOP_TRIPS = 100_000
MAX_NESTED_TRIPS = 1_000_000

_nested_trips: ContextVar[Iterator[int] | None] = ContextVar("nested_trips", default=None)


@contextmanager
def _counting_trips() -> Iterator[None]:
    """Loops in loops multiply their trips, so they share the count of the outermost."""
    token = _nested_trips.set(_nested_trips.get() or count_from(1))
    try:
        yield
    finally:
        _nested_trips.reset(token)


def _trip(body: Body, *arguments: Any) -> list[Any]:
    if next(_nested_trips.get() or count_from(1)) > MAX_NESTED_TRIPS:
        raise RunError(f"the loops make more than {MAX_NESTED_TRIPS:,} trips, which is the limit")
    return body(*arguments)


def _either(left: Type, right: Type) -> Type:
    """Files pass a plain value where an optional is declared, and the other way round."""
    joined = join_types(contents(left), contents(right))
    is_optional = isinstance(left, OptionalType) or isinstance(right, OptionalType)
    return OptionalType(joined) if is_optional else joined


def _if_facts(condition: Fact, *, then_branch: Body, else_branch: Body) -> tuple[Fact, ...]:
    if condition.value is not None:
        # The other branch need not even be well typed: a Squeeze there may fit other sizes only.
        return tuple((then_branch if _truth(condition.value) else else_branch)())
    first, second = then_branch(), else_branch()
    if len(first) != len(second):
        raise TypeRuleError(f"one branch has {len(first)} outputs and the other {len(second)}")
    pairs = zip(first, second, strict=True)
    return tuple(a if a.key == b.key else Fact(_either(a.type, b.type)) for a, b in pairs)


def _run_if(condition: Array, *, then_branch: Body, else_branch: Body) -> tuple[Any, ...]:
    return tuple((then_branch if _truth(condition) else else_branch)())


def _truth(condition: Array) -> bool:
    if condition.size != 1:
        raise RunError(f"a condition must have one element, not {condition.size}")
    return bool(condition.item())


def _settled(
    initial: Sequence[Type], step: Callable[[list[Fact]], list[Fact]]
) -> tuple[list[Type], list[Fact]]:
    """Types for the carried values that hold on every trip, and the body's outputs with them."""
    carried = list(initial)
    while True:
        outputs = step([Fact(type_) for type_ in carried])
        if len(outputs) < len(carried):
            raise TypeRuleError(f"the body must give back its {len(carried)} carried values")
        widened = [_either(a, b.type) for a, b in zip(carried, outputs, strict=False)]
        if widened == carried:
            return carried, outputs
        carried = widened


def _stacked_type(item: Type, count: Dim, axis: int = 0) -> Type:
    if not (isinstance(item, TensorType) and item.has_rank):
        return item
    sizes = list(item.shape)
    sizes.insert(item.with_shape([*sizes, 1]).axis(axis), count)
    return item.with_shape(sizes)


def _loop_types(
    limit: Fact | None, condition: Fact | None, *initial: Fact, body: Body
) -> tuple[Type, ...]:
    # The body runs only while the condition holds.
    trip, going = Fact(TensorType((), "int64")), Fact.of(TensorType((), "bool"), True)
    if condition is not None and isinstance(condition.type, TensorType):
        going = Fact.of(condition.type, True) if condition.type.size == 1 else Fact(condition.type)
    goes_on: list[Fact] = []

    def step(carried: list[Fact]) -> list[Fact]:
        outputs = body(trip, going, *carried)
        goes_on[:] = outputs[:1]
        return outputs[1:]

    carried, outputs = _settled([fact.type for fact in initial], step)
    never_stops = all(f.value is not None and f.value.all() for f in (condition or going, *goes_on))
    count = dims.maximum(limit.dims[0], 0) if never_stops and limit and limit.dims else ANY
    # What starts as an optional ends as a plain value if the body gives it back as one.
    finals = [
        type_ if isinstance(last.type, OptionalType) else contents(type_)
        for type_, last in zip(carried, outputs, strict=False)
    ]
    return *finals, *(_stacked_type(fact.type, count) for fact in outputs[len(carried) :])


@_counting_trips()
def _run_loop(
    limit: Array | None, condition: Array | None, *initial: Any, body: Body
) -> tuple[Any, ...]:
    trips = MAX_LOOP_TRIPS + 1 if limit is None else int(limit.item())
    # The standard lets a loop without a condition ignore its body's. ONNX Runtime does not.
    going = np.array(True) if condition is None else condition
    carried, rows = list(initial), _Rows()
    is_endless = trips > MAX_LOOP_TRIPS and _never_stops(body)
    for trip in range(trips):
        if not _truth(going):
            break
        if trip == MAX_LOOP_TRIPS or is_endless:
            raise RunError(f"the loop runs more than {MAX_LOOP_TRIPS:,} times, which is the limit")
        going, *outputs = _trip(body, np.array(trip), going, *carried)
        carried = outputs[: len(initial)]
        rows.add(outputs[len(initial) :])
    if not rows.count:
        types = _output_types(body, [type_of(v) for v in (np.array(0), going, *initial)])
        return *carried, *map(_no_rows, types[1 + len(initial) :])
    return *carried, *map(np.stack, rows.columns)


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


class _Rows:
    """The scan outputs of the trips so far."""

    def __init__(self) -> None:
        self.columns: list[list[Array]] = []
        self.count = self._bytes = 0

    def add(self, row: Sequence[Array]) -> None:
        self.columns = self.columns or [[] for _ in row]
        for column, item in zip(self.columns, row, strict=True):
            column.append(item)
            self._bytes += item.nbytes
        self.count += 1
        if self._bytes > MAX_TENSOR_BYTES:
            raise RunError(f"the scan outputs pass the limit of {MAX_TENSOR_BYTES // 2**30} GiB")


def _output_types(body: Body, arguments: Sequence[Type]) -> Sequence[Type]:
    """The types of what a body that is never called would give."""
    function = body.function.function
    inference = Inference(body.function.machine.module)
    types = [*arguments, *map(type_of, body.captures)]
    for param, type_ in zip(function.params, types, strict=True):
        inference.assume(param, Fact(type_))
    result = inference.type(function.body)
    return result.fields if isinstance(result, TupleType) else [result]


def _no_rows(item: Type) -> Array:
    if not isinstance(item, TensorType):
        raise RunError("the body never runs, and the type of its scan output is not known")
    sizes = [size if isinstance(size, int) else 0 for size in item.known_shape or ()]
    return np.empty((0, *sizes), numpy_dtype(item.dtype))


def _without_axis(type_: Type, axis: int) -> Type:
    if not (isinstance(type_, TensorType) and type_.has_rank):
        return type_
    axis = type_.axis(axis)
    return type_.with_shape(type_.shape[:axis] + type_.shape[axis + 1 :])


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
    carried, outputs = _settled(initial, lambda state: body(*state, *items))
    count, produced = _length(scanned[0], axes[0]), outputs[len(carried) :]
    stacked = zip(produced, _each(scan_output_axes, len(produced)), strict=True)
    results = [*carried, *(_stacked_type(fact.type, count, axis) for fact, axis in stacked)]
    return tuple(_stacked_type(type_, batch) if is_batched else type_ for type_ in results)


@_counting_trips()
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
    def scan(tensors: Sequence[Array]) -> list[Array]:
        state, rows = list(tensors[:-num_scan_inputs]), _Rows()
        axes = _each(scan_input_axes, num_scan_inputs)
        backwards = _each(scan_input_directions or directions, num_scan_inputs)
        scanned = [
            np.moveaxis(tensor, axis, 0)[:: -1 if back else 1]
            for tensor, axis, back in zip(tensors[-num_scan_inputs:], axes, backwards, strict=True)
        ]
        if len(lengths := {len(tensor) for tensor in scanned}) > 1:
            raise RunError(f"the scan inputs differ in length: {sorted(lengths)}")
        for index in range(len(scanned[0])):
            outputs = _trip(body, *state, *(tensor[index, ...].copy() for tensor in scanned))
            state = outputs[: len(state)]
            rows.add(outputs[len(state) :])
        stacks = list(map(np.stack, rows.columns))
        if not rows.count:
            items = [_without_axis(type_of(tensor), 0) for tensor in scanned]
            types = _output_types(body, [*map(type_of, state), *items])
            stacks = list(map(_no_rows, types[len(state) :]))
        placed = _each(scan_output_axes, len(stacks)), _each(scan_output_directions, len(stacks))
        return state + [
            np.moveaxis(stack[:: -1 if back else 1], 0, axis)
            for stack, axis, back in zip(stacks, *placed, strict=True)
        ]

    if opset >= 9:
        return tuple(scan(inputs))
    if inputs[0] is not None:
        raise NotImplementedError("sequence_lens")
    batches = [scan([tensor[n, ...] for tensor in inputs[1:]]) for n in range(len(inputs[-1]))]
    return tuple(np.stack(column) for column in zip(*batches, strict=True))


def _mapped_types(*inputs: Fact, body: Body) -> tuple[Type, ...]:
    items = [
        Fact(element_type(fact)) if n == 0 or isinstance(fact.type, SequenceType) else fact
        for n, fact in enumerate(inputs)
    ]
    return tuple(SequenceType(fact.type) for fact in body(*items))


@_counting_trips()
def _run_map(*inputs: Any, body: Body, outputs: int) -> tuple[list[Array], ...]:
    if len(lengths := {len(value) for value in inputs if isinstance(value, list)}) > 1:
        raise RunError(f"the sequences differ in length: {sorted(lengths)}")
    rows = [
        _trip(body, *(value[index] if isinstance(value, list) else value for value in inputs))
        for index in range(len(inputs[0]))
    ]
    return tuple([row[column] for row in rows] for column in range(outputs))


def _declare(
    op_type: str, run: Callable[..., Any], rule: Callable[..., Any], limits: str = ""
) -> None:
    kernel(op_type, run, rule=rule, reads_unknown=True, eager=True, limits=limits)


_declare("If", _run_if, _if_facts)
_declare("Loop", _run_loop, _loop_types, f"more than {MAX_LOOP_TRIPS:,} trips")
_declare("Scan", _run_scan, _scan_types, "sequence_lens, which only opset 8 has")
_declare("SequenceMap", _run_map, _mapped_types)
