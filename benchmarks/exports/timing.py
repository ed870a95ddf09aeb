"""Times MiniLM's capture to verdict beside its export: `python -m benchmarks.exports.timing`.

Each job runs twice in a fresh process that holds only the model. Times are the clock's.
"""

import importlib
import logging
import multiprocessing
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.exports.models import MODELS

ROUNDS = 3
IRVIZ = "irviz.debug", "irviz.dialects.onnx.reader", "irviz.runtime.watched_machine"


def seconds(job: Callable[[], Any]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def in_fresh_process(modules: Sequence[str], job: Callable[[], Any]) -> list[float]:
    """How long it takes to import `modules`, to do `job`, and to do it again."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def work() -> None:
        steps = (lambda: list(map(importlib.import_module, modules)), job, job)
        results.put(list(map(seconds, steps)))

    (child := context.Process(target=work)).start()
    child.join()
    assert child.exitcode == 0
    return list(results.get())


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    model, inputs = MODELS["MiniLM"]()
    with TemporaryDirectory() as folder:
        script, dynamo = Path(folder, "script.onnx"), Path(folder, "dynamo.onnx")

        def export(path: Path) -> None:
            torch.onnx.export(model, inputs, path, dynamo=path is dynamo, verbose=False)

        def check(path: Path) -> None:
            import irviz

            assert irviz.compare(irviz.capture(model, *inputs), path).first is None

        jobs = {
            "Export with TorchScript": (["onnx", "torch.onnx"], lambda: export(script), ROUNDS),
            "Capture to verdict on that": (IRVIZ, lambda: check(script), ROUNDS),
            "Export with dynamo": (["onnxscript", "torch.onnx"], lambda: export(dynamo), 1),
            "Capture to verdict on that one": (IRVIZ, lambda: check(dynamo), ROUNDS),
        }
        print("| MiniLM | Imports | First time | Again |", "|---|---|---|---|", sep="\n")
        for name, (modules, job, rounds) in jobs.items():
            times = zip(*(in_fresh_process(modules, job) for _ in range(rounds)), strict=True)
            print(f"| {name} | {' | '.join(f'{median(each):.2f}' for each in times)} |", flush=True)


if __name__ == "__main__":
    main()
