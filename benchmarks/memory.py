"""The peak memory of a process that opens a 3 GB model, and of one that previews every tensor."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from onnx import TensorProto, helper

import irviz
from benchmarks.harness import Row
from benchmarks.waiting import finish_imports
from irviz.runtime.limits import DEFAULT_CACHE_BYTES
from tests.support.models import minilm_feed, model_path

LAYERS, WIDTH = 48, 4096
GOAL_MB = 300
# MiniLM's tensors then come to more than twice the cache's budget.
BATCH = 32

_OPEN = """
import resource, sys, irviz
irviz.types(irviz.load(sys.argv[1]))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
_PREVIEW = "from benchmarks.memory import growth_in_previews; print(growth_in_previews())"


def write_model(path: Path) -> int:
    """Write a chain of matrix products whose weights are zeros. Gives their size in bytes."""
    size = WIDTH * WIDTH * 4
    nodes, weights = [], []
    for layer in range(LAYERS):
        weight = TensorProto(name=f"w{layer}", data_type=TensorProto.FLOAT, dims=[WIDTH, WIDTH])
        weight.data_location = TensorProto.EXTERNAL
        for key, value in (("location", "weights"), ("offset", layer * size), ("length", size)):
            weight.external_data.add(key=key, value=str(value))
        weights.append(weight)
        nodes.append(helper.make_node("MatMul", [f"x{layer}", weight.name], [f"x{layer + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"x{layer}", TensorProto.FLOAT, [1, WIDTH])
        for layer in (0, LAYERS)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    with path.with_name("weights").open("wb") as file:
        file.truncate(LAYERS * size)
    return LAYERS * size


def growth_in_previews() -> int:
    """How far the peak rises, once the imports are done, when every tensor of MiniLM is read."""
    finish_imports()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    values = irviz.values(irviz.load(model_path("minilm")), minilm_feed(BATCH))
    for key in values:
        values[key]
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before


def megabytes(code: str, *arguments: str) -> float:
    """The figure in `ru_maxrss`'s unit that a new Python prints."""
    # A process's peak starts at its parent's, so a small shell stands between the two.
    command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-c", code, *arguments]
    return int(subprocess.check_output(command)) * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        size_mb = write_model(path := Path(folder, "chain.onnx")) / 1e6
        opening = megabytes(_OPEN, str(path))
    allowed = (2 * Path(model_path("minilm")).stat().st_size + DEFAULT_CACHE_BYTES) / 1e6
    opened = "Peak memory, opening a 3 GB model with external data"
    previewed = f"Peak memory, every tensor of MiniLM at {BATCH}x128"
    return [
        Row(opened, opening, "the size of its weights", size_mb, GOAL_MB / size_mb, unit="MB"),
        Row(previewed, megabytes(_PREVIEW), "its weights twice, and the cache", allowed, 1, "MB"),
    ]
