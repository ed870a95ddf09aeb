"""Keeping Python's cycle collector out of a sweep over a graph."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 2**30


@contextmanager
def collector_paused() -> Iterator[None]:
    """A sweep makes many objects that all stay alive, and each collection would walk them again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def full_collections_paused() -> Iterator[None]:
    """The same for a run, which also makes garbage: young objects are still collected."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        if old != _NEVER:  # Or an outer pause, or another thread's, is to end it.
            gc.set_threshold(young, middle, old)
