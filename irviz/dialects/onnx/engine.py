"""ONNX Runtime as an engine of the debugger, and as what runs a reproducer."""

import warnings
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from onnx import GraphProto, TensorProto

from irviz import text
from irviz.analysis.extraction import extract
from irviz.analysis.inference import infer
from irviz.debug.nodes import outputs_of
from irviz.debug.reproducer import Runner
from irviz.debug.runtimes import Inputs, OtherRuntime, RuntimeDump
from irviz.dialects.onnx.node_writer import output_count
from irviz.dialects.onnx.onnxruntime_process import ModelRefusedError, run_file, save_optimised
from irviz.dialects.onnx.reader import read
from irviz.dialects.onnx.writer import with_weights_in
from irviz.ir import Call, Expr, FuncType, If, IRModule, TupleGetItem, TupleType, Type, post_order
from irviz.ir.errors import IRVizError, RunError
from irviz.ir.types import tensor_types_in
from irviz.runtime.limits import OutOfMemoryError
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value


def _run_onnx(path: Path, feed: dict[str, Any], optimise: bool) -> list[tuple[str, Any]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    outputs = session.get_outputs()
    if any("float8" in output.type for output in outputs):
        raise NotImplementedError("ONNX Runtime gives the bits of a float8, not its number")
    takes = {arg.name for arg in session.get_inputs() + session.get_overridable_initializers()}
    values = session.run(None, {name: feed[name] for name in feed if name in takes})
    return [(output.name, value) for output, value in zip(outputs, values, strict=True)]


RUNNER = Runner("onnxruntime", ".onnx", _run_onnx)


def onnx_runtime(module: IRModule, inputs: Inputs) -> RuntimeDump:
    """What ONNX Runtime computes for each node of `module`."""
    if find_spec("onnxruntime") is None:
        raise IRVizError("comparing with ONNX Runtime needs it: pip install onnxruntime")
    runtime = OnnxRuntime()
    return RuntimeDump(runtime, module, inputs, runtime.node_by_node(module, inputs))


class OnnxRuntime(OtherRuntime):
    """Its CPU provider, in a child process."""

    title, runner = "ONNX Runtime", RUNNER

    def node_by_node(self, module: IRModule, inputs: Inputs) -> dict[Expr, Value]:
        nodes, done = _values_in(module), dict[Expr, Value]()
        errors: list[RunError] = []

        def fails(count: int) -> bool:
            try:
                done.update(_run(_exposing(module, nodes[:count]), nodes[:count], inputs, module))
            except OutOfMemoryError:
                raise
            except RunError as error:
                errors.append(error)
                return True
            return False

        if not fails(len(nodes)):
            return done
        if isinstance(errors[0], ModelRefusedError):
            with _on_disk(module) as path:
                run_file(path, inputs, optimise=True)  # It may fold what it has no kernel for.
        # A crash does not say where it happened.
        first = bisect_left(range(1, len(nodes)), True, key=fails)
        error = RunError(f"at {text.locate(nodes[first], module)}, {errors[-1]}")
        return done | dict.fromkeys(nodes[first:], Failure(nodes[first], error))

    def deployed(
        self, module: IRModule, inputs: Inputs, watched: Sequence[Expr]
    ) -> dict[Expr, Value]:
        outputs = outputs_of(module)
        nodes = [*outputs, *(node for node in watched if node not in outputs)]
        model = module if nodes == outputs else _exposing(module, nodes)
        try:
            return _run(model, nodes, inputs, module, optimise=True)
        except OutOfMemoryError:
            raise
        except RunError as error:
            return {node: Failure(node, error) for node in nodes}

    def optimised(self, module: IRModule) -> IRModule:
        with _on_disk(module) as path:
            return read(save_optimised(path))

    def excuse(self, module: IRModule) -> str:
        types = map(infer(module).type, post_order(module["main"]))
        if all(tensor.dtype != "float16" for type_ in types for tensor in tensor_types_in(type_)):
            return ""
        return (
            "on a CPU, ONNX Runtime carries float32 between float16 nodes, while irviz stores "
            "each tensor as float16, like a GPU"
        )


def _values_in(module: IRModule) -> list[Expr]:
    """The outputs, and the computed nodes that can be one, typed or not. Operands come first."""
    inference, order, outputs = infer(module), Stepper(module).order, set(outputs_of(module))

    def is_one_value(node: Expr) -> bool:
        is_several = isinstance(node, Call) and output_count(node) != 1
        is_several |= isinstance(inference.type(node), TupleType | FuncType)
        return isinstance(node, Call | If | TupleGetItem) and not is_several

    return [node for node in order if node in outputs or is_one_value(node)]


def _exposing(module: IRModule, nodes: Sequence[Expr]) -> IRModule:
    ids = text.number(module).ids
    return extract(module, [ids[node] for node in nodes])


def _run(
    model: IRModule, nodes: Sequence[Expr], inputs: Inputs, whole: IRModule, optimise: bool = False
) -> dict[Expr, Value]:
    """The outputs of `model`, which are the `nodes` of `whole`."""
    with _on_disk(model, as_written=not optimise) as path:
        results = iter(run_file(path, inputs, optimise=optimise))

    def taken(type_: Type) -> Value:
        return tuple(map(taken, type_.fields)) if isinstance(type_, TupleType) else next(results)

    inference = infer(whole)
    return {node: taken(inference.type(node)) for node in nodes}


@contextmanager
def _on_disk(module: IRModule, as_written: bool = False) -> Iterator[Path]:
    """A file, since a message cannot pass 2 GiB."""
    with TemporaryDirectory(prefix="irviz-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "model.onnx")
        with warnings.catch_warnings(action="ignore"):  # They are about a file that is kept.
            model = with_weights_in(path.with_name("weights"), module)
        if as_written:
            _round_float16(model.graph)
            # What the inner tensors are is for ONNX Runtime to say.
            for output in model.graph.output:
                if output.type.HasField("tensor_type"):
                    output.type.tensor_type.ClearField("shape")
        path.write_bytes(model.SerializeToString())
        yield path


def _round_float16(graph: GraphProto) -> None:
    """Make a node read the float16 that is shown, not the float32 that it was rounded from.

    ONNX Runtime widens float16 nodes, and drops the casts between them. It leaves alone an Identity
    that gives an output.
    """
    halves = {o.name for o in graph.output if o.type.tensor_type.elem_type == TensorProto.FLOAT16}
    for node in graph.node[:]:
        for index, name in enumerate(node.output):
            if name in halves:
                node.output[index] = source = f"{name} (before it is stored)"
                graph.node.add(op_type="Identity", input=[source], output=[name])
