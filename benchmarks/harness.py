"""What every benchmark shares: timing, and the row that it adds to the table."""

import gc
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")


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


def in_new_process(job: Callable[..., _Result], *arguments: object) -> _Result:
    """What `job` gives where nothing is imported, compiled or allocated yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def reference_script(name: str) -> Path:
    """A script of the reference folder's `bench`."""
    return Path(os.environ["IRVIZ_REFERENCE_DIR"], "bench", name)


def synthetic_model(nodes: int, folder: Path) -> Path:
    """Write a transformer of about this many nodes."""
    path = folder / f"synthetic_{nodes}.onnx"
    script = reference_script("make_big_onnx.py")
    subprocess.run([sys.executable, script, str(nodes), path], check=True, capture_output=True)
    return path
