"""The wait for a first tensor, when nothing is compiled yet, and for the next."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from benchmarks import waiting
from benchmarks.harness import Row, seconds
from benchmarks.running import session, tensor_names
from tests.support.models import minilm_feed, model_path
from tests.support.whole_models import whole_model

_CHECKOUT = Path(__file__).parents[1]
_RELEASE, _RELEASE_COMMIT = "irviz 0.1.0", "b705a29"


def cold(path: Path, feed: dict[str, Any], *names: str, source: Path = _CHECKOUT) -> list[float]:
    """The medians of what `waiting` prints in three new processes, with the irviz in `source`."""
    environment = os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{source / 'kernels'}"}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(saved := Path(folder, "feed.npz"), **feed)
        command = [sys.executable, "-P", waiting.__file__, str(path), str(saved), *names]
        runs = [subprocess.check_output(command, env=environment).split() for _ in range(3)]
    return [statistics.median(map(float, times)) for times in zip(*runs, strict=True)]


def released(folder: Path) -> Path:
    """The source of the release, taken from this repository's history."""
    command = ["git", "archive", "-o", str(folder / "release.tar"), _RELEASE_COMMIT]
    subprocess.run(command, cwd=_CHECKOUT, check=True)
    shutil.unpack_archive(folder / "release.tar", folder / "release")
    return folder / "release"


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
        Row(task, last, peer, exposing(names[-1]), 1.5),
        Row(task, last, "a new session on the file as saved", as_saved, 2),
        Row("MiniLM, a further tensor", further, peer, exposing(middle), 1 / 20),
        early("MiniLM", cold(path, feed, names[0])[0], last),
    ]


def resnet() -> list[Row]:
    model = whole_model("light_resnet50")
    names = tensor_names(model.proto)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model.proto, path := Path(folder, "resnet.onnx"))
        (first,), (last,) = (cold(path, model.feed, name) for name in (names[0], names[-1]))
        (before,) = cold(path, model.feed, names[-1], source=released(Path(folder)))
    return [
        Row("ResNet-50, file to last tensor", last, _RELEASE, before, 1 / 3),
        early("ResNet-50", first, last),
    ]


def early(label: str, first: float, last: float) -> Row:
    return Row(f"{label}, file to first tensor", first, "file to last tensor", last, 0.5)


def importing() -> Row:
    def starting(code: str) -> float:
        return seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True))

    ours, theirs = starting("import irviz"), starting("import numpy")
    return Row("`import irviz`", ours, "`import numpy`", theirs, 2, listed=False)


def measure() -> list[Row]:
    return [*minilm(), *resnet(), importing()]
