"""The values of all explorers, within one budget, and stored once where they are the same."""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Hashable, Mapping
from weakref import WeakValueDictionary

import numpy as np

from irviz import runtime
from irviz.runtime.limits import DEFAULT_CACHE_BYTES
from irviz.runtime.value import Value
from irviz.view.subject import Subject

BUDGET = DEFAULT_CACHE_BYTES

_lock = threading.Lock()
_arrays: WeakValueDictionary[Hashable, Value] = WeakValueDictionary()
# From the one used longest ago.
_values: WeakValueDictionary[Hashable, runtime.Values] = WeakValueDictionary()


def stored_once(inputs: Mapping[str, Value]) -> dict[str, Value]:
    """Read-only `inputs`, with any array that an explorer already holds in place of its equal."""
    with _lock:
        return {
            name: _arrays.setdefault(_content(value), value) if _is_plain(value) else value
            for name, value in inputs.items()
        }


def shared_values(
    subject: Subject, inputs: Mapping[str, Value], make: Callable[[], runtime.Values]
) -> runtime.Values:
    """The values that an explorer has of the same module and inputs, or else new ones."""
    contents = tuple((name, _content(value)) for name, value in inputs.items())
    key = tuple(subject.module.items()), subject.function, contents
    with _lock:
        if (values := _values.get(key)) is None:
            values = _values[key] = make()
        return values


def make_room_for(wanted: runtime.Values) -> None:
    """Bring the others within what `wanted` leaves of the budget, the latest in use first."""
    with _lock:
        for key in [key for key, values in _values.items() if values is wanted]:
            _values[key] = _values.pop(key)
        others = [values for values in _values.values() if values is not wanted]
    room = BUDGET - wanted.held_bytes
    for values in reversed(others):
        values.shrink_to(max(room, 0))
        room -= values.held_bytes


def _is_plain(value: Value) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind not in "OT"


def _content(value: Value) -> Hashable:
    if not _is_plain(value):
        return object()
    return value.dtype, value.shape, hashlib.sha256(value.reshape(-1).view(np.uint8)).digest()
