"""The wait for a first tensor, when nothing is compiled yet, and for the next."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import onnx.parser
import onnxruntime

import irviz
from benchmarks.harness import Row, in_new_process, seconds
from benchmarks.running import session, tensor_names
from tests.support.models import minilm_feed, model_path
from tests.support.whole_models import whole_model

_TINY = '<ir_version: 8, opset_import: ["": 18]> g (float x) => (float y) { y = Exp(x) }'


def finish_imports() -> None:
    """Load and run a model of one node."""
    irviz.values(irviz.load(onnx.parser.parse_model(_TINY)), {"x": 1.0})[0]


def waits(path: Path, feed: dict[str, Any], *names: str) -> list[float]:
    """The time from the file to the first of these tensors, and then to each of the others."""
    finish_imports()
    opened: list[Any] = []

    def read(name: str) -> Callable[[], object]:
        return lambda: opened[0][name]

    loading = seconds(lambda: opened.append(irviz.values(irviz.load(path), feed)), repeats=1)
    first, *others = (seconds(read(name), repeats=1) for name in names)
    return [loading + first, *others]


def cold(path: Path, feed: dict[str, Any], *names: str) -> list[float]:
    """The medians of `waits` in three new processes."""
    runs = [in_new_process(waits, path, feed, *names) for _ in range(3)]
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def minilm() -> list[Row]:
    path, feed = Path(model_path("minilm")), minilm_feed()
    names = tensor_names(onnx.load(path))
    middle = names[len(names) // 2]

    def exposing(name: str) -> float:
        return seconds(lambda: session(onnx.load(path), [name]).run(None, feed))

    last, further = cold(path, feed, names[-1], middle)
    as_saved = seconds(lambda: onnxruntime.InferenceSession(path).run(None, feed))
    task, peer = "MiniLM, file to last tensor", "a new ONNX Runtime session for that tensor"
    return [
        Row(task, last, peer, exposing(names[-1]), 2),
        Row(task, last, "a new session on the file as saved", as_saved, 2),
        Row("MiniLM, a further tensor", further, peer, exposing(middle), 1 / 20),
        early("MiniLM", cold(path, feed, names[0])[0], last),
    ]


def resnet() -> Row:
    model = whole_model("light_resnet50")
    names = tensor_names(model.proto)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model.proto, path := Path(folder, "resnet.onnx"))
        (first,), (last,) = (cold(path, model.feed, name) for name in (names[0], names[-1]))
    return early("ResNet-50", first, last)


def early(label: str, first: float, last: float) -> Row:
    return Row(f"{label}, file to first tensor", first, "file to last tensor", last, 0.5)


def importing() -> Row:
    def starting(code: str) -> float:
        return seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True))

    ours, theirs = starting("import irviz"), starting("import numpy")
    return Row("`import irviz`", ours, "`import numpy`", theirs, 2, listed=False)


def measure() -> list[Row]:
    return [*minilm(), resnet(), importing()]
