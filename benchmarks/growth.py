"""How `run` and `compare` grow with a model that is large in one way.

python -m benchmarks.growth                 print every ratio
python -m benchmarks.growth run Ifs         only those whose task has these words
"""

import gc
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import irviz
from benchmarks.harness import Row, in_new_process

GOAL, WIDTH = 13, 4


class GrowingModel:
    """A model under construction, with its feed. If `swapped`, each Add has its operands so."""

    def __init__(self, swapped: bool) -> None:
        self._swapped = swapped
        self._random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.feed: dict[str, Any] = {}

    def input(self, name: str) -> str:
        self.feed[name] = self._random.standard_normal(WIDTH, np.float32)
        return name

    def constant(self, name: str, value: Any = None) -> str:
        array = self._random.standard_normal(WIDTH, np.float32) if value is None else value
        self.weights.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def node(self, op: str, inputs: Sequence[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def add(self, first: str, second: str, output: str) -> str:
        return self.node("Add", [second, first] if self._swapped else [first, second], output)

    def body(self, count: int, outputs: Sequence[str], inputs: Sequence[Any] = ()) -> Any:
        """Moves the last `count` nodes into a subgraph."""
        nodes = [self.nodes.pop() for _ in range(count)][::-1]
        given = [onnx.ValueInfoProto(name=name) for name in outputs]
        return helper.make_graph(nodes, outputs[-1], inputs, given)

    def proto(self, output: str) -> onnx.ModelProto:
        inputs = [helper.make_tensor_value_info(n, TensorProto.FLOAT, [WIDTH]) for n in self.feed]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, [None])
        graph = helper.make_graph(self.nodes, "large", inputs, [result], self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


def _constants(m: GrowingModel, count: int) -> str:
    total = m.input("x")
    for n in range(count):
        total = m.add(total, m.constant(f"c{n}"), f"sum{n}")
    return total


def _inputs(m: GrowingModel, count: int) -> str:
    total = m.input("x")
    for n in range(count):
        total = m.add(total, m.input(f"x{n}"), f"sum{n}")
    return total


def _ifs(m: GrowingModel, count: int) -> str:
    total, step = m.input("x"), m.input("step")
    condition = m.node(
        "Less", [m.node("ReduceMin", [step], "least"), m.constant("one", np.float32(1))], "is_low"
    )
    for n in range(count):
        then = m.body(1, [m.add(total, step, f"more{n}")])
        otherwise = m.body(1, [m.node("Sub", [total, step], f"less{n}")])
        total = m.node("If", [condition], f"sum{n}", then_branch=then, else_branch=otherwise)
    return total


def _concat(m: GrowingModel, count: int) -> str:
    x = m.input("x")
    parts = [m.add(x, m.constant(f"c{n}"), f"part{n}") for n in range(count)]
    return m.node("Concat", parts, "whole", axis=0)


def _appending(m: GrowingModel, count: int) -> str:
    x, empty = m.input("x"), m.node("SequenceEmpty", [], "empty")
    longer = m.node("SequenceInsert", ["items", m.add("total", x, "more")], "longer")
    outputs = [m.node("Identity", ["going"], "goes_on"), "more", longer]
    body = m.body(
        3,
        outputs,
        [
            helper.make_tensor_value_info("trip", TensorProto.INT64, []),
            helper.make_tensor_value_info("going", TensorProto.BOOL, []),
            helper.make_tensor_value_info("total", TensorProto.FLOAT, [WIDTH]),
            helper.make_tensor_sequence_value_info("items", TensorProto.FLOAT, [WIDTH]),
        ],
    )
    operands = [m.constant("trips", np.int64(count)), m.constant("always", True), x, empty]
    m.nodes.append(helper.make_node("Loop", operands, ["last", "all"], body=body))
    return m.node("ConcatFromSequence", ["all"], "whole", axis=0)


CASES: dict[str, tuple[Callable[[GrowingModel, int], str], int]] = {
    "30,000 constants": (_constants, 30_000),
    "30,000 inputs": (_inputs, 30_000),
    "10,000 Ifs": (_ifs, 10_000),
    "a Concat of 3,000 operands": (_concat, 3_000),
    "a Loop that appends 30,000 times": (_appending, 30_000),
}


def job(verb: str, case: str, size: int) -> Callable[[], object]:
    """Loads the model at this size, and runs it or compares it with its swapped form."""
    one, other = GrowingModel(swapped=False), GrowingModel(swapped=True)
    first, second = (model.proto(CASES[case][0](model, size)) for model in (one, other))
    if verb == "run":
        return lambda: irviz.run(irviz.load(first), one.feed)

    def compare() -> None:
        if (result := irviz.compare(irviz.load(first), irviz.load(second), one.feed)).first:
            raise AssertionError(result)

    return compare


def _processor_seconds(work: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def growth(verb: str, case: str) -> Row:
    size = CASES[case][1]
    job(verb, case, size // 100)()
    # No size comes twice, since what is worked out for one is kept. Ten small runs take as long as
    # the large one between them, so the machine's drift falls on both alike.
    tenths = [size // 10 + offset for offset in range(-5, 5)]
    times = [_processor_seconds(job(verb, case, n)) for n in [*tenths[:5], size, *tenths[5:]]]
    large = times.pop(5)
    small = statistics.mean(times)
    return Row(f"`{verb}`, {case}", large, "a tenth of the size", small, GOAL)


def measure(words: Sequence[str] = ()) -> list[Row]:
    tasks = [(verb, case) for verb in ("run", "compare") for case in CASES]
    chosen = [task for task in tasks if all(word in " ".join(task) for word in words)]
    return [in_new_process(growth, *task) for task in chosen]


if __name__ == "__main__":
    for row in measure(sys.argv[1:]):
        print(f"{row.task}: {row.ours:.3g} s, {row.ratio:.3g} times {row.theirs:.3g} s")
