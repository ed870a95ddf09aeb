"""Running with every intermediate kept, beside ONNX Runtime."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime

import irviz
from benchmarks.harness import Row, seconds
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
    for _ in range(15):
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
        values[names[-1]]  # One run to the end, as the peer makes.
        return [values[name] for name in names]

    mine, theirs = alternating(ours, lambda: peer.run(None, feed))
    return Row(f"{label}, warm, all {len(names):,} tensors", mine, PEER, theirs, goal)


def measure() -> list[Row]:
    rows = []
    for label, name, goal in (
        ("MiniLM at 1x128", "minilm", 1.1),
        ("ResNet-50 at 224x224", "light_resnet50", 1.5),
        ("Piper on 12 phonemes", "piper", 2),
    ):
        model = whole_model(name)
        rows.append(warm(label, model.proto, model.feed, goal))
    return rows
