"""What every benchmark shares: timing, and the row that it adds to the table."""

import gc
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One measurement beside its peer's. `goal` is the most that `ours / theirs` should be."""

    task: str
    ours: float
    peer: str
    theirs: float
    goal: float
    unit: str = "s"


def seconds(job: Callable[[], object], *, repeats: int = 5) -> float:
    """The median time that `job` takes."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
