"""Tells a model's own run from the debugger's probes, whose operands the model never gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

is_probing = ContextVar("is_probing", default=False)


@contextmanager
def probing() -> Iterator[None]:
    """In here, an op that would call the user's code fails instead. It is a decorator too."""
    token = is_probing.set(True)
    try:
        yield
    finally:
        is_probing.reset(token)
