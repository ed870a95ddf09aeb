"""The diff of two unrelated files, beside loading and typing one of them."""

import tempfile
from pathlib import Path

import onnx

import irviz
from benchmarks.harness import Row, seconds, synthetic_model
from tests.support.scrambling import scrambled

NODES = 10_000


def _write_models(nodes: int, folder: Path) -> tuple[Path, Path]:
    """A synthetic transformer, and a scrambled copy in which one early attribute differs."""
    original, edited = synthetic_model(nodes, folder), folder / "edited.onnx"
    model = scrambled(onnx.load(original))
    next(node for node in model.graph.node if node.op_type == "Softmax").attribute[0].i = 1
    onnx.save(model, edited)
    return original, edited


def _times(nodes: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        original, edited = _write_models(nodes, Path(folder))
        loading = seconds(lambda: irviz.types(irviz.load(original)), repeats=3)
        pairs = [(irviz.load(original), irviz.load(edited)) for _ in range(3)]
        found: list[int] = []
        diffing = seconds(lambda: found.append(len(irviz.diff(*pairs.pop()).changed)), repeats=3)
    assert found == [1, 1, 1], found
    return diffing, loading


def measure() -> list[Row]:
    (diffing, loading), (small, _) = _times(NODES), _times(NODES // 10)
    task = f"Diff {NODES:,} scrambled nodes"
    return [
        Row(task, diffing, "load and type one side", loading, goal=3),
        Row(task, diffing, "a tenth of the nodes", small, goal=13),
    ]
