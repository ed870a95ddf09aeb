"""The steps of a chunk as segments, cached by structure and input shapes."""

from collections import OrderedDict
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from irviz.ir import Fact, TensorData
from irviz.ir.facts import MAX_KNOWN_ELEMENTS
from irviz.runtime.kernel_traces import is_simplifying
from irviz.runtime.segment import NeedsValuesError, Segment, Slot
from irviz.runtime.structure import Needs, Structure
from irviz.runtime.value import Failure, Value, fact_of_value, is_tensor, map_arrays, type_of
from irviz_kernels.program import Weight, is_abstract

_CACHED_SEGMENTS = 2048
_segments: OrderedDict[Hashable, Segment] = OrderedDict()
_weights: WeakKeyDictionary[TensorData, Weight] = WeakKeyDictionary()


@dataclass(eq=False)
class Constants:
    """The first inputs of a chunk. What is the same about them on every run is worked out once."""

    values: Sequence[Value] = ()
    weights: Mapping[int, Weight] = field(default_factory=dict)
    _summaries: dict[int, tuple[str, list[int]]] = field(default_factory=dict)

    def summary(self, start: int, needs: Needs) -> tuple[str, list[int]]:
        """The signature of those that the steps from `start` on read, and what else they read."""
        if start not in self._summaries:
            own = [number for number in needs.inputs if number < len(self.values)]
            signatures = _signatures(own, self.values, needs, self.weights)
            others = [number for number in needs.inputs if number >= len(self.values)]
            # Text, because Python keeps its hash.
            self._summaries[start] = repr([own, signatures, *self.weights]), others
        return self._summaries[start]


def weight_of(tensor: TensorData) -> Weight:
    """The one Weight for a constant's data."""
    return _weights.get(tensor) or _weights.setdefault(tensor, Weight(tensor.array))


def segment_for(structure: Structure, values: Sequence[Value], constants: Constants) -> Segment:
    """The segment that holds as many of the next steps as one can.

    `values` are those of the inputs and of the steps so far. Raises NeedsValuesError if the very
    next step cannot be compiled.
    """
    start = len(values) - structure.input_count
    needs = structure.needs(start)
    signature, others = constants.summary(start, needs)
    key = structure, start, signature, *_signatures(others, values, needs, constants.weights)
    if (segment := _segments.pop(key, None)) is None:
        segment = _build(structure, values, constants.weights)
    _segments[key] = segment
    if len(_segments) > _CACHED_SEGMENTS:
        _segments.popitem(last=False)
    if not len(segment):
        raise NeedsValuesError
    return segment


def _signatures(
    numbers: Sequence[int], values: Sequence[Value], needs: Needs, constants: Container[int]
) -> list[Hashable]:
    return [_signature(values[n], _is_compiled_in(n, values[n], needs, constants)) for n in numbers]


def _is_compiled_in(number: int, value: Value, needs: Needs, constants: Container[int]) -> bool:
    if number in needs.static:
        return True
    if number not in needs.deciding and number not in constants:
        return False
    if isinstance(value, tuple):
        return all(_is_compiled_in(number, item, needs, constants) for item in value)
    if not is_tensor(value) or value.size > MAX_KNOWN_ELEMENTS:
        return False
    if number in constants:
        return number in needs.deciding or is_simplifying(value)
    return value.dtype.kind in "iub"


def _signature(value: Value, is_compiled_in: bool) -> Hashable:
    if isinstance(value, tuple):
        return tuple([_signature(item, is_compiled_in) for item in value])
    if not is_tensor(value):
        return isinstance(value, Failure)
    if is_compiled_in and is_abstract(value):
        raise NeedsValuesError
    return value.shape, value.dtype, np.asarray(value).tobytes() if is_compiled_in else None


def _build(structure: Structure, values: Sequence[Value], constants: Container[int]) -> Segment:
    start = len(values) - structure.input_count
    needs, segment = structure.needs(start), Segment()
    slots: dict[int, Slot] = {}
    for number in needs.inputs:
        if isinstance(value := values[number], Failure):
            continue
        is_known = _is_compiled_in(number, value, needs, constants)
        # The segment outlives this run, and the caller may write to its array afterwards.
        fact = fact_of_value(map_arrays(value, np.array)) if is_known else Fact(type_of(value))
        slots[number] = segment.add_input(number, fact, is_weight=number in constants)
    for position in range(start, len(structure.steps)):
        step = structure.steps[position]
        if segment.is_full or not all(operand in slots for operand in step.operands):
            break
        try:
            result = segment.add_step(step, [slots[operand] for operand in step.operands])
        except NeedsValuesError:
            break
        except Exception:
            if position == start:
                raise
            break  # The next segment starts at this step, and then the error is its own.
        slots[structure.input_count + position] = result
        if len(structure.steps) > 1:
            segment.prepare()
    return segment
