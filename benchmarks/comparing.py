"""The time and memory of `compare`: beside doing it by hand, and on language models."""

import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import psutil

import irviz
from benchmarks.harness import Row, in_new_process
from benchmarks.large_decoder import decoder_feed, write_decoder
from benchmarks.running import session, tensor_names
from benchmarks.waiting import finish_imports
from tests.support.deployed_models import RECIPES, deployed_feed, deployed_path
from tests.support.models import minilm_feed, model_path

BY_HAND = "by hand"
FAULTY_LAYER = 2
Job = Callable[[Path, Path, dict[str, Any]], str]


class Cost(NamedTuple):
    """`heap` is the peak of the process's memory in MB, without the files that it maps."""

    seconds: float
    heap: float
    verdict: str


def with_irviz(a: Path, b: Path, feed: dict[str, Any]) -> str:
    return repr(irviz.compare(a, b, feed, progress=lambda *_: None))


def by_hand(a: Path, b: Path, feed: dict[str, Any]) -> str:
    def every_tensor(path: Path) -> dict[str, Any]:
        names = tensor_names(model := onnx.load(path))
        return dict(zip(names, session(model, names).run(None, feed), strict=True))

    old, new = every_tensor(a), every_tensor(b)
    pairs = ((old[name], new[name]) for name in new if name in old)
    return f"{sum(x.shape != y.shape or not np.allclose(x, y) for x, y in pairs)} differ"


def _cost(job: Job, a: Path, b: Path, feed: dict[str, Any]) -> Cost:
    finish_imports()
    irviz.compare  # noqa: B018  It is imported on first use.
    process, peak, done = psutil.Process(), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.01):
            memory = process.memory_info()
            peak[0] = max(peak[0], memory.rss - memory.shared)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    verdict = job(a, b, feed)
    done.set()
    return Cost(time.perf_counter() - start, peak[0] / 1e6, verdict)


def _expect(cost: Cost, *phrases: str) -> Cost:
    if not all(phrase in cost.verdict for phrase in phrases):
        raise RuntimeError(f"the verdict should say {phrases}, but it is: {cost.verdict}")
    return cost


def minilm(folder: Path) -> list[Row]:
    import onnxsim

    paths, rows = (model_path("minilm"), folder / "simplified.onnx"), []
    onnx.save(onnxsim.simplify(onnx.load(paths[0]))[0], paths[1])
    for batch, length, goal in (16, 256, 1), (1, 128, 1.5):
        feed, ours, theirs = minilm_feed(batch, length), [], []
        for _ in range(3):
            ours.append(_expect(in_new_process(_cost, with_irviz, *paths, feed), "No divergence"))
            theirs.append(in_new_process(_cost, by_hand, *paths, feed))
        times = [statistics.median(cost.seconds for cost in side) for side in (ours, theirs)]
        task = f"Compare MiniLM with its onnxsim form, {batch}x{length}"
        rows.append(Row(task, times[0], BY_HAND, times[1], goal))
        if batch > 1:
            heaps = [max(cost.heap for cost in side) for side in (ours, theirs)]
            rows.append(Row("Its peak memory", heaps[0], BY_HAND, heaps[1], 0.3, "MB"))
    return rows


def smollm2(folder: Path) -> list[Row]:
    paths = deployed_path("smollm2"), folder / "in_4_bits.onnx"
    quantise: Any = RECIPES["smollm2_short_4bit"][1]
    in_new_process(quantise, *paths)
    feed = deployed_feed("smollm2", batch=1, length=512, past=16)
    cost = _expect(in_new_process(_cost, with_irviz, *paths, feed), "precision")
    # Weights inside an .onnx file are read, not mapped.
    above = cost.heap - sum(path.stat().st_size for path in paths) / 1e6
    task = f"Memory above the weights, SmolLM2 against 4 bits, 512 tokens, in {cost.seconds:.0f} s"
    return [Row(task, above, "the limit", 1500, 1, "MB")]


def large_decoder(folder: Path) -> list[Row]:
    paths = folder / "right.onnx", folder / "faulty.onnx"
    size = write_decoder(paths[0]) + write_decoder(paths[1], FAULTY_LAYER)
    cost = in_new_process(_cost, with_irviz, *paths, decoder_feed())
    _expect(cost, "logic", f"layers.{FAULTY_LAYER}.activation")
    task = f"Heap, finding a fault in a 7B decoder, in {cost.seconds:.0f} s"
    return [Row(task, cost.heap, "both sides' weights", size / 1e6, 4e9 / size, "MB")]


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [*minilm(Path(folder)), *smollm2(Path(folder)), *large_decoder(Path(folder))]
