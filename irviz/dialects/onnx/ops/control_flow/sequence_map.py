"""SequenceMap."""

from typing import Any

from irviz.dialects.onnx.ops.control_flow.trips import counting_trips, make_trip
from irviz.dialects.onnx.ops.declaration import host_kernel
from irviz.dialects.onnx.ops.node import Body
from irviz.dialects.onnx.ops.sequences import element_type
from irviz.ir import Fact, Family, SequenceType, Trait, Type
from irviz.ir.errors import RunError
from irviz.runtime.value import Items


def _mapped_types(*inputs: Fact, body: Body) -> tuple[Type, ...]:
    items = [
        Fact(element_type(fact)) if n == 0 or isinstance(fact.type, SequenceType) else fact
        for n, fact in enumerate(inputs)
    ]
    return tuple(SequenceType(fact.type) for fact in body(*items))


@counting_trips()
def _run_map(*inputs: Any, body: Body, outputs: int) -> tuple[Items, ...]:
    if len(lengths := {len(value) for value in inputs if isinstance(value, list)}) > 1:
        raise RunError(f"the sequences differ in length: {sorted(lengths)}")
    rows = [
        make_trip(body, *(value[index] if isinstance(value, list) else value for value in inputs))
        for index in range(len(inputs[0]))
    ]
    return tuple(Items.of([row[column] for row in rows]) for column in range(outputs))


host_kernel("SequenceMap", _run_map, _mapped_types, family=Family.CONTROL, traits=Trait.LOOPS)
