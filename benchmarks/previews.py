"""The wait for a first tensor, when nothing is compiled yet, and for the next."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from benchmarks import waiting
from benchmarks.harness import Row, medians, seconds
from benchmarks.running import session, tensor_names
from tests.support.models import minilm_feed, model_path
from tests.support.whole_models import whole_model

_CHECKOUT = Path(__file__).parents[1]
_RELEASE, _RELEASE_COMMIT = "irviz 0.1.0", "b705a29"


def cold(path: Path, feed: dict[str, Any], *names: str, source: Path = _CHECKOUT) -> list[float]:
    """What `waiting` prints in a new process, with the irviz in `source`."""
    environment = os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{source / 'kernels'}"}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(saved := Path(folder, "feed.npz"), **feed)
        command = [sys.executable, "-P", waiting.__file__, str(path), str(saved), *names]
        return list(map(float, subprocess.check_output(command, env=environment).split()))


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

    def turn() -> list[float]:
        peers = [
            lambda: session(onnx.load(path), [names[-1]]).run(None, feed),
            lambda: session(onnx.load(path), [middle]).run(None, feed),
            lambda: onnxruntime.InferenceSession(path).run(None, feed),
        ]
        ours = *cold(path, feed, names[0]), *cold(path, feed, names[-1], middle)
        return [*ours, *(seconds(job, repeats=3) for job in peers)]

    first, last, further, for_last, for_middle, as_saved = medians(turn, 7)
    task, peer = "MiniLM, file to last tensor", "a new ONNX Runtime session for that tensor"
    return [
        Row(task, last, peer, for_last, 1.5),
        Row(task, last, "a new session on the file as saved", as_saved, 2),
        Row("MiniLM, a further tensor", further, peer, for_middle, 1 / 20),
        early("MiniLM", first, last),
    ]


def resnet() -> list[Row]:
    model = whole_model("light_resnet50")
    names = tensor_names(model.proto)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model.proto, path := Path(folder, "resnet.onnx"))
        release = released(Path(folder))
        runs = (names[0], _CHECKOUT), (names[-1], _CHECKOUT), (names[-1], release)
        first, last, before = medians(
            lambda: [cold(path, model.feed, name, source=source)[0] for name, source in runs], 7
        )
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
