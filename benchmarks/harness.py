"""What every benchmark shares: timing, and the row that it adds to the table."""

import gc
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Row:
    """One measurement beside its peer's. `goal` is the most that `ours / theirs` should be.

    One without a goal explains the row above it. Every row is printed, and those that are `listed`
    go into the table in the docs.
    """

    task: str
    ours: float
    peer: str
    theirs: float
    goal: float | None
    unit: str = "s"
    listed: bool = True

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def amount(value: float, unit: str) -> str:
    """A figure to three digits, with its unit."""
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def seconds(job: Callable[[], object], *, repeats: int = 5) -> float:
    """The median time that `job` takes."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def medians(turn: Callable[[], list[float]], turns: int) -> list[float]:
    """The median of each figure that a `turn` gives."""
    return [statistics.median(each) for each in zip(*[turn() for _ in range(turns)], strict=True)]


def in_new_process(job: Callable[..., _Result], *arguments: object) -> _Result:
    """What `job` gives where nothing is imported, compiled or allocated yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()
