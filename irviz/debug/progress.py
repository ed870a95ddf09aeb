"""How far a comparison has got: told to the caller, or else shown as a bar."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Progress = Callable[[int, int], None]

_QUIET_SECONDS = 2


@contextmanager
def progress_or_bar(progress: Progress | None, label: str = "Comparing") -> Iterator[Progress]:
    """`progress`, or in its place a bar that appears in a notebook or terminal if work is slow."""
    if progress is not None:
        yield progress
        return
    due = time.monotonic() + _QUIET_SECONDS
    bar = None

    def advance(done: int, total: int) -> None:
        nonlocal bar
        # With tqdm's own `delay`, even a quick comparison would send a notebook its widgets.
        if bar is None and time.monotonic() >= due:
            bar = _open_bar(label)
        if bar is not None:
            bar.update(done / total - bar.n)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def share_of(progress: Progress, index: int, count: int) -> Progress:
    """The progress of the part `index` of `count` equal ones."""
    return lambda done, total: progress(index * total + done, count * total)


def _open_bar(label: str) -> Any:
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # Else a thread stays behind.

    # tqdm's own lock would fix the start method of the user's `multiprocessing`.
    Bar.set_lock(threading.RLock())
    # `disable=None` keeps the bar out of logs and pipes.
    return Bar(desc=label, total=1, bar_format="{l_bar}{bar}|", leave=False, disable=None)
