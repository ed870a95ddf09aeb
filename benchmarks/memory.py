"""The peak memory of a process that opens a 3 GB model with external data and infers its types."""

import subprocess
import sys
import tempfile
from pathlib import Path

from onnx import TensorProto, helper

from benchmarks.harness import Row

LAYERS, WIDTH = 48, 4096
GOAL_MB = 300

_OPEN = """
import resource, sys, irviz
irviz.types(irviz.load(sys.argv[1]))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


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


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        size_mb = write_model(path := Path(folder, "chain.onnx")) / 1e6
        # A process's peak starts at its parent's, so a small shell stands between the two.
        command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-c", _OPEN, str(path)]
        peak = int(subprocess.check_output(command))
    peak_mb = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    task = "Peak memory, opening a 3 GB model with external data"
    return [Row(task, peak_mb, "the size of its weights", size_mb, GOAL_MB / size_mb, unit="MB")]
