"""One model with one exporter: the right export, and then its faults."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx_ir as ir
import onnxruntime
import torch
from torch.onnx import verification

import irviz
from benchmarks.exports import conversions, faults
from benchmarks.exports.faults import Spot

# A fault counts if it moves an output by this share of its norm, in floats and if it is quantised.
VISIBLE, VISIBLE_IF_QUANTISED = 1e-3, 2e-2


@dataclass
class Outcome:
    """`peer_found` is None where torch.onnx.verification does not apply. Times are the CPU's."""

    model: str
    exporter: str
    conversion: str = ""
    refusal: str = ""
    alarm: bool = False
    found: list[bool] = field(default_factory=list)
    peer_found: list[bool] | None = None
    seconds: dict[str, float] = field(default_factory=dict)


class Trials:
    def __init__(self, outcome: Outcome, model: Any, inputs: Sequence[Any], folder: Path) -> None:
        self.outcome, self._model, self._inputs, self._folder = outcome, model, inputs, folder
        self._is_dynamo = outcome.exporter == "dynamo"
        self._is_quantised = outcome.conversion in conversions.QUANTISING
        self._folded: dict[Spot, Spot] = {}

    def run(self, count: int, seed: int) -> None:
        path, outcome = self._folder / "model.onnx", self.outcome
        try:
            self._program = self._timed("export", self._export, path)
        except Exception as error:
            outcome.refusal = f"{type(error).__name__}: {error}"
            return
        if outcome.conversion:
            (conversions.EXACT | conversions.QUANTISING)[outcome.conversion](path, self._inputs)
        graph = ir.load(path)
        if not self._is_dynamo:
            ir.save(graph, path, external_data="weights")
        self._right = self._stripped(path)
        with torch.no_grad():
            self._timed("eager", self._model, *self._inputs)
        self._capture = self._timed("capture", irviz.capture, self._model, *self._inputs)
        comparison = self._timed("compare", irviz.compare, self._capture, self._right)
        outcome.alarm = comparison.first is not None or bool(comparison.unchecked)
        if self._is_quantised:
            is_precision = comparison.first is not None and comparison.first.kind == "precision"
            outcome.alarm = not is_precision or len(comparison.unchecked) > 1
        print(comparison, outcome.seconds, sep="\n")
        draw = random.Random(seed)
        cases = self._in_graph(graph, draw) if self._is_dynamo else self._in_module(draw)
        for label, truth, first in islice(cases, count):
            source = first and first.kind == "logic" and first.source
            is_right = bool(source) and self._is_at(
                truth, Spot(source.scope, source.file, source.line)
            )
            outcome.found.append(is_right)
            if not is_right:
                print(f"missed {label}, at line {truth.line} in {truth.scope}: {first}")

    def _export(self, path: Path) -> Any:
        options = {"dynamo": self._is_dynamo, "verbose": False}
        return torch.onnx.export(self._model, self._inputs, path, **options)

    def _in_module(self, draw: random.Random) -> Iterator[tuple[str, Spot, Any]]:
        right = faults.Log(self._model, self._inputs)
        for kind, path in faults.shuffled(faults.module_sites(self._model), draw):
            with ExitStack() as undo:
                faults.plant_in_module(self._model, kind, path, undo)
                with torch.random.fork_rng(devices=[]):
                    wrong = faults.Log(self._model, self._inputs)
                least = VISIBLE_IF_QUANTISED if self._is_quantised else VISIBLE
                if not _is_visible(right.outputs, wrong.outputs, least):
                    continue
                capture = irviz.capture(self._model, *self._inputs)
            truth = Spot(path, *wrong.first_line_unlike(right))
            yield f"{kind} of {path}", truth, irviz.compare(capture, self._right).first

    def _in_graph(self, graph: ir.Model, draw: random.Random) -> Iterator[tuple[str, Spot, Any]]:
        self._program.model, self.outcome.peer_found = graph, []
        path = self._folder / "wrong.onnx"
        reader = faults.Notes(self._program.exported_program, faults.Log(self._model, self._inputs))
        self._folded = reader.folded
        right = self._tensors(self._folder / "model.onnx")
        usual, outputs = self._peer_differences(right), [str(o.name) for o in graph.graph.outputs]
        notes = {value.name: node.metadata_props for node in graph.graph for value in node.outputs}
        for kind, node in faults.shuffled(faults.graph_sites(graph), draw):
            with ExitStack() as undo:
                faults.plant_in_graph(kind, node, undo)
                ir.save(graph, path)
            wrong = self._tensors(path)
            if not _is_visible(
                [right[name] for name in outputs], [wrong[name] for name in outputs]
            ):
                continue
            differences = self._peer_differences(wrong)
            truth = reader.spot(node.metadata_props)
            assert truth is not None
            # It gives no verdict, so it is read by what it measured on the right export.
            off = (name for name, gap in differences.items() if not gap <= 10 * usual[name] + 1e-6)
            blamed = reader.spot(notes.get(next(off, ""), {}))
            self.outcome.peer_found.append(bool(blamed and self._is_at(truth, blamed)))
            first = irviz.compare(self._capture, self._stripped(path)).first
            yield f"{kind} of {node.op_type} {node.name}", truth, first

    def _peer_differences(self, tensors: dict[str, Any]) -> dict[str, float]:
        """It would open a session for each tensor, so it is handed them from one."""
        self._program.compute_values = lambda names, _: [torch.as_tensor(tensors[n]) for n in names]
        found = verification.verify_onnx_program(self._program, compare_intermediates=True)
        return {info.name: info.max_abs_diff for info in found}

    def _tensors(self, path: Path) -> dict[str, Any]:
        proto = onnx.load(path, load_external_data=False)
        outputs = [name for node in proto.graph.node for name in node.output if name]
        proto.graph.ClearField("output")
        proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        (path := path.with_suffix(".open.onnx")).write_bytes(proto.SerializeToString())
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.disable_prepacking", "1")
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        names = [each.name for each in session.get_inputs()]
        feed = {name: t.numpy() for name, t in zip(names, self._inputs, strict=True)}
        return dict(zip(outputs, session.run(None, feed), strict=True))

    def _stripped(self, path: Path) -> Any:
        """The model, with no name or note left that tells anything."""
        proto, names = onnx.load(path, load_external_data=False), {"": ""}

        def renamed(name: str) -> str:
            return names.setdefault(name, f"t{len(names)}")

        graph = proto.graph
        for value in (*graph.input, *graph.initializer, *graph.output, *graph.value_info):
            value.name = renamed(value.name)
        for node in graph.node:
            node.input[:], node.output[:] = map(renamed, node.input), map(renamed, node.output)
            for part in ("name", "doc_string", "metadata_props"):
                node.ClearField(part)
        (path := path.with_suffix(".stripped.onnx")).write_bytes(proto.SerializeToString())
        return irviz.load(path)

    def _is_at(self, truth: Spot, blamed: Spot) -> bool:
        """A module that is shared has several paths, and a folded node has two lines."""
        truth, blamed = (self._folded.get(spot, spot) for spot in (truth, blamed))
        modules = [self._model.get_submodule(spot.scope) for spot in (truth, blamed)]
        return modules[0] is modules[1] and truth[1:] == blamed[1:]

    def _timed(self, name: str, job: Any, *arguments: Any) -> Any:
        start = time.process_time()
        result = job(*arguments)
        self.outcome.seconds[name] = round(time.process_time() - start, 3)
        return result


def _is_visible(right: Sequence[Any], wrong: Sequence[Any], least: float = VISIBLE) -> bool:
    pairs = zip(right, wrong, strict=True)
    return any(not np.linalg.norm(a - b) <= least * np.linalg.norm(a) for a, b in pairs)
