"""The diff of two unrelated files, beside loading and typing one of them."""

import tempfile
from pathlib import Path

import numpy as np
import onnx

import irviz
from benchmarks.harness import Row, seconds
from benchmarks.synthetic import synthetic_model
from tests.support.scrambling import scrambled

NODES = 10_000
TURNS = 7


def _write_models(nodes: int, folder: Path) -> tuple[Path, Path]:
    """A synthetic transformer, and a scrambled copy in which one early attribute differs."""
    original, edited = synthetic_model(nodes, folder), folder / f"edited_{nodes}.onnx"
    model = scrambled(onnx.load(original))
    next(node for node in model.graph.node if node.op_type == "Softmax").attribute[0].i = 1
    onnx.save(model, edited)
    return original, edited


def _times(original: Path, edited: Path) -> tuple[float, float]:
    """The time to diff the two files once they are loaded, and to load and type the first."""
    pair, found = (irviz.load(original), irviz.load(edited)), []
    diffing = seconds(lambda: found.append(len(irviz.diff(*pair).changed)), repeats=1)
    assert found == [1], found
    return diffing, seconds(lambda: irviz.types(irviz.load(original)), repeats=1)


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sizes = [_write_models(nodes, Path(folder)) for nodes in (NODES, NODES // 10)]
        # The machine's speed drifts, so the two sizes take turns.
        turns = [[_times(*files) for files in sizes] for _ in range(TURNS)]
    (diffing, loading), (small, _) = np.median(turns, axis=0)
    task = f"Diff {NODES:,} scrambled nodes"
    return [
        Row(task, diffing, "load and type one side", loading, goal=3),
        Row(task, diffing, "a tenth of the nodes", small, goal=13, listed=False),
    ]
