"""Running with every intermediate kept, and previews, beside ONNX Runtime."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime

import irviz
from benchmarks.harness import Row, seconds
from tests.support.models import minilm_feed, model_path
from tests.support.whole_models import whole_model

PEER = "ONNX Runtime"


def session(model: onnx.ModelProto, names: list[str]) -> Any:
    """A session that returns the tensors called `names`."""
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def tensor_names(model: onnx.ModelProto) -> list[str]:
    computed = (node for node in model.graph.node if node.op_type != "Constant")
    used = {name for node in model.graph.node for name in node.input}
    used |= {output.name for output in model.graph.output}
    return [name for node in computed for name in node.output if name and name in used]


def alternating(*jobs: Callable[[], object]) -> list[float]:
    """The median time of each job. Taking turns evens out the machine's drift."""
    rounds = []
    for _ in range(5):
        times = []
        for job in jobs:
            time.sleep(0.2)  # ONNX Runtime's threads spin for a while after a run.
            job()
            times.append(seconds(job, repeats=3))
        rounds.append(times)
    return list(np.median(rounds, axis=0))


def warm(label: str, model: onnx.ModelProto, feed: dict[str, Any], goal: float) -> Row:
    mod, names = irviz.load(model), tensor_names(model)
    peer = session(onnx.ModelProto.FromString(model.SerializeToString()), names)

    def ours() -> object:
        values = irviz.values(mod, feed)
        return [values[name] for name in names]

    mine, theirs = alternating(ours, lambda: peer.run(None, feed))
    return Row(f"{label}, warm, all {len(names):,} tensors", mine, PEER, theirs, goal)


def previews() -> list[Row]:
    """Must run first, while nothing is compiled."""
    path, feed = model_path("minilm"), minilm_feed()
    names = tensor_names(onnx.load(path))
    irviz.run(irviz.relay.exp(irviz.relay.const([1.0])))  # Imports are timed apart.
    found = []

    def first() -> None:
        found.append(irviz.values(irviz.load(path), feed))
        found[0][names[-1]]

    def peer(name: str) -> Callable[[], object]:
        return lambda: session(onnx.load(path), [name]).run(None, feed)

    middle, new_session = names[len(names) // 2], "a new ONNX Runtime session"
    cold = seconds(first, repeats=1)
    again = seconds(lambda: found[0][middle], repeats=1)
    return [
        Row(
            "MiniLM, file to the last tensor, cold", cold, new_session, seconds(peer(names[-1])), 2
        ),
        Row("MiniLM, a further tensor", again, new_session, seconds(peer(middle)), 0.05),
    ]


def importing() -> Row:
    def start(name: str) -> Callable[[], object]:
        return lambda: subprocess.run([sys.executable, "-c", f"import {name}"], check=True)

    return Row(
        "`import irviz`", seconds(start("irviz")), "`import numpy`", seconds(start("numpy")), 2
    )


def measure() -> list[Row]:
    rows = [*previews(), importing()]
    for label, name, goal in (
        ("MiniLM at 1x128", "minilm", 1.1),
        ("ResNet-50 at 224x224", "light_resnet50", 2),
        ("Piper on 12 phonemes", "piper", 2),
    ):
        model = whole_model(name)
        rows.append(warm(label, model.proto, model.feed, goal))
    return rows
