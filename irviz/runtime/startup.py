"""The first import of JAX, which waits until something has to be computed."""

from functools import cache
from importlib import import_module

from irviz.ir.interrupts import uninterrupted


@cache
def import_machine() -> None:
    """Call before importing `irviz.runtime.machine`, so that no interrupt leaves half of it."""
    with uninterrupted():
        import_module("irviz.runtime.machine")
