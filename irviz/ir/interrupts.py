"""Holding an interrupt back during a short step that must not stop half way."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let the block finish before a KeyboardInterrupt is raised.

    The first import of onnx or JAX needs it: once cut short, it fails until the kernel restarts.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    arrived = threading.Event()
    signal.signal(signal.SIGINT, lambda number, frame: arrived.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if arrived.is_set():
            handler(signal.SIGINT, None)
