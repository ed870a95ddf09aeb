"""Each case as a row of a table."""

import logging
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import irviz
from benchmarks.harness import in_new_process
from benchmarks.repair.models import QUANTISED, T5_ENCODERS, Feed, t5_encoder, tokenised

_OTHER_SENTENCES = (
    "Translate to German: the house is small, but the garden behind it goes on for ever.",
    "No.",
)


def error_in_onnxruntime(path: Path, feed: Feed, expected: np.ndarray) -> float:
    """The relative error of the model's one output."""
    return float(np.linalg.norm(_output(path, feed) - expected) / np.linalg.norm(expected))


def brute_force(name: str, goal: float, folder: Path) -> tuple[int, float, float]:
    """Lower each node alone, then exclude the worst in turn. Gives the count, error and seconds."""
    import_module("onnxruntime.quantization.matmul_nbits_quantizer")
    logging.disable(logging.WARNING)
    case, trial = QUANTISED[name], folder / "trial.onnx"
    feed, candidates, start = case.feed(), case.candidates(), time.perf_counter()
    expected = _output(source := case.path, feed)

    def error(only: Sequence[str], excluded: Sequence[str]) -> float:
        case.quantise(source, trial, only, excluded)
        return error_in_onnxruntime(trial, feed, expected)

    candidates.sort(key=lambda node: -error([node], []))
    for count in range(1, len(candidates) + 1):
        if (reached := error([], candidates[:count])) <= goal:
            break
    return count, reached, time.perf_counter() - start


def ours(
    source: Path,
    target: Path | str,
    feed: Feed,
    goal: float,
    saved: Path,
    headroom: float | None = None,
) -> tuple[dict[str, Any], float]:
    """The result as JSON, and the seconds, with loading and compiling but not imports."""
    for name in ("irviz.precision", "irviz.dialects.onnx.mixing", "irviz.runtime.machine"):
        import_module(name)
    start = time.perf_counter()
    result = irviz.repair(
        source, target, feed, max_error=goal, headroom=headroom, progress=lambda done, of: None
    )
    seconds = time.perf_counter() - start
    irviz.save(result.module, saved)
    return result.to_json(), seconds


def quantised_row(name: str, folder: Path) -> str:
    """The goal is half of the error. If our answer misses it in ONNX Runtime, so may the loop."""
    case, quantised, mixed = QUANTISED[name], folder / "quantised.onnx", folder / "mixed.onnx"
    feed = case.feed()
    expected = _output(case.path, feed)
    case.quantise(case.path, quantised, [], [])
    before = error_in_onnxruntime(quantised, feed, expected)
    result, seconds = in_new_process(ours, case.path, quantised, feed, before / 2, mixed)
    case.quantise(case.path, quantised, [], result["nodes"])
    excluded = error_in_onnxruntime(quantised, feed, expected)
    goal = max(before / 2, excluded)
    count, reached, their_seconds = in_new_process(brute_force, name, goal, folder)
    ours_cells = (
        len(result["nodes"]),
        f"{result['error']:.2%}",
        f"{excluded:.2%}",
        f"{seconds:.1f} s",
    )
    loop_cells = count, f"{reached:.2%}", f"{their_seconds:.1f} s"
    return _row(name, f"{before:.2%}", *ours_cells, *loop_cells, f"{seconds / their_seconds:.2f}")


def float16_row(name: str, folder: Path, headroom: float | None = None) -> str:
    """The goal is 1%."""
    source, mixed = t5_encoder(name), folder / "mixed.onnx"
    result, _ = in_new_process(
        ours, source, "float16", tokenised(T5_ENCODERS[name]), 0.01, mixed, headroom
    )
    onnx.checker.check_model(mixed, full_check=True)
    other = tokenised(T5_ENCODERS[name], _OTHER_SENTENCES)
    expected, (given,) = _output(source, other), irviz.run(irviz.load(mixed), other)
    unseen = np.linalg.norm(given - expected) / np.linalg.norm(expected)
    errors = result["error"], unseen, error_in_onnxruntime(mixed, other, expected)
    return _row(
        name,
        headroom or "",
        f"{result['steps'][0]['error'] or np.inf:.0%}",
        f"{len(result['nodes'])} of {len(result['sensitivity'])}",
        *(f"{error:.2%}" for error in errors),
        f"{mixed.stat().st_size / source.stat().st_size:.1%}",
    )


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _output(path: Path, feed: Feed) -> np.ndarray:
    return np.asarray(onnxruntime.InferenceSession(path).run(None, feed)[0])
