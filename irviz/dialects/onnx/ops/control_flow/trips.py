"""Running a body many times: the limits on that, and the rows that the trips add up to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count as count_from
from typing import Any

import numpy as np

from irviz.dialects.onnx.ops.control_flow.body_types import output_types
from irviz.dialects.onnx.ops.node import Body
from irviz.ir import Array, TensorType, Type
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import RunError
from irviz.runtime.limits import MAX_TENSOR_BYTES, claim_memory

MAX_LOOP_TRIPS = 100_000
MAX_NESTED_TRIPS = 1_000_000

_nested_trips: ContextVar[Iterator[int] | None] = ContextVar("nested_trips", default=None)


@contextmanager
def counting_trips() -> Iterator[None]:
    """Loops in loops multiply their trips, so they share the count of the outermost."""
    token = _nested_trips.set(_nested_trips.get() or count_from(1))
    try:
        yield
    finally:
        _nested_trips.reset(token)


def make_trip(body: Body, *arguments: Any) -> list[Any]:
    """The outputs of one call of `body`, which counts against the limit."""
    if next(_nested_trips.get() or count_from(1)) > MAX_NESTED_TRIPS:
        raise RunError(f"the loops make more than {MAX_NESTED_TRIPS:,} trips, which is the limit")
    return body(*arguments)


class Rows:
    """The scan outputs of the trips so far."""

    def __init__(self) -> None:
        self._columns: list[list[Array]] = []
        self.count = self._bytes = 0

    def add(self, row: Sequence[Array]) -> None:
        """Keep the scan outputs of one more trip."""
        self._columns = self._columns or [[] for _ in row]
        for number, (column, item) in enumerate(zip(self._columns, row, strict=True)):
            if column and item.shape != column[0].shape:
                raise RunError(
                    f"scan output {number} has the shape {column[0].shape} on the first trip, "
                    f"and {item.shape} on trip {self.count}"
                )
            column.append(item)
            self._bytes += item.nbytes
        self.count += 1
        if self._bytes > MAX_TENSOR_BYTES:
            raise RunError(f"the scan outputs pass the limit of {MAX_TENSOR_BYTES // 2**30} GiB")

    def stacked(self, body: Body) -> list[Array]:
        """Each scan output, with a first axis for the trips."""
        claim_memory(self._bytes)
        return list(map(body.function.stacked, self._columns))


def no_rows(body: Body, arguments: Sequence[Type], first: int) -> list[Array]:
    """The scan outputs, from output `first` on, of a body that is never called."""
    return list(map(_empty_stack, output_types(body, arguments)[first:]))


def _empty_stack(item: Type) -> Array:
    if not isinstance(item, TensorType):
        raise RunError("the body never runs, and the type of its scan output is not known")
    sizes = [size if isinstance(size, int) else 0 for size in item.known_shape or ()]
    return np.empty((0, *sizes), numpy_dtype(item.dtype))
