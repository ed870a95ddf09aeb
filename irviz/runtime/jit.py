"""Runs the steps of a chunk as compiled segments, cached by structure and input shapes."""

from collections import OrderedDict
from collections.abc import Container, Hashable, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from irviz.ir import Fact, TensorData
from irviz.ir.facts import MAX_KNOWN_ELEMENTS
from irviz.runtime.segment import NeedsValuesError, Segment, Slot
from irviz.runtime.structure import Needs, Structure
from irviz.runtime.value import Failure, Value, fact_of_value, is_tensor, map_arrays, type_of
from irviz_kernels.program import Weight

# Each holds about 2 MB of code and 20 memory mappings, of which a process may have only so many.
_CACHED_SEGMENTS = 512
_segments: OrderedDict[Hashable, Segment] = OrderedDict()
_weights: WeakKeyDictionary[TensorData, Weight] = WeakKeyDictionary()


def weight_of(tensor: TensorData) -> Weight:
    """The one Weight for a constant's data."""
    return _weights.get(tensor) or _weights.setdefault(tensor, Weight(tensor.array))


def run_steps(
    structure: Structure, values: Sequence[Value], weights: Mapping[int, Weight]
) -> list[Value]:
    """The values of the next steps, as many as one segment can hold.

    `values` are those of the inputs and of the steps so far; `weights` has those of them that never
    change. Raises NeedsValuesError if the very next step cannot be compiled.
    """
    start = len(values) - structure.input_count
    needs = structure.needs(start)
    inputs = [values[number] for number in needs.inputs]
    compiled_in = [_is_compiled_in(n, values[n], needs, weights) for n in needs.inputs]
    key = structure, start, *map(_signature, inputs, compiled_in)
    segment = _segments.pop(key, None)
    if segment is None:
        segment = _build(
            structure, start, dict(zip(needs.inputs, inputs, strict=True)), compiled_in
        )
    _segments[key] = segment
    if len(_segments) > _CACHED_SEGMENTS:
        _segments.popitem(last=False)
    if not segment.results:
        raise NeedsValuesError
    return segment.run(inputs, list(map(weights.get, needs.inputs)))


def _is_compiled_in(number: int, value: Value, needs: Needs, constants: Container[int]) -> bool:
    if number in needs.static:
        return True
    if isinstance(value, tuple):
        return all(_is_compiled_in(number, item, needs, constants) for item in value)
    if not is_tensor(value) or value.size > MAX_KNOWN_ELEMENTS:
        return False
    if number in constants:
        # XLA simplifies much around a known scalar, such as a power of 2.
        return value.size <= 1 or number in needs.deciding
    return number in needs.deciding and value.dtype.kind in "iub"


def _signature(value: Value, is_compiled_in: bool) -> Hashable:
    if isinstance(value, tuple):
        return tuple([_signature(item, is_compiled_in) for item in value])
    if not is_tensor(value):
        return isinstance(value, Failure)
    return value.shape, value.dtype, np.asarray(value).tobytes() if is_compiled_in else None


def _build(
    structure: Structure, start: int, inputs: dict[int, Value], compiled_in: list[bool]
) -> Segment:
    segment = Segment()
    slots: dict[int, Slot] = {}
    for (number, value), is_known in zip(inputs.items(), compiled_in, strict=True):
        # The segment outlives this run, and the caller may write to its array afterwards.
        fact = fact_of_value(map_arrays(value, np.array)) if is_known else Fact(type_of(value))
        slot = segment.add_input(fact)
        if not isinstance(value, Failure):
            slots[number] = slot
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
    return segment
