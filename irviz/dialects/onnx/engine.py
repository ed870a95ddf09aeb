"""ONNX Runtime as an engine of the debugger, and as what runs a reproducer."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import ml_dtypes

from irviz import text
from irviz.analysis.extraction import extract
from irviz.analysis.inference import infer
from irviz.debug.engine import Dump
from irviz.debug.reproducer import Runner
from irviz.dialects.onnx.writer import to_model
from irviz.ir import Call, Constant, IRModule, TensorType, Var, post_order
from irviz.ir.errors import IRVizError, RunError
from irviz.ir.interrupts import uninterrupted
from irviz.ir.types import tensor_types_in
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Value

_NAME = "onnxruntime"


def onnx_runtime(module: IRModule, feed: Mapping[str, Value]) -> Dump:
    """What ONNX Runtime computes for each node of `module`."""
    if find_spec("onnxruntime") is None:
        raise IRVizError("comparing with ONNX Runtime needs it: pip install onnxruntime")
    with uninterrupted():
        import onnxruntime

    inference, ids = infer(module), text.number(module).ids
    nodes = [
        node
        for node in Stepper(module).order
        if isinstance(inference.type(node), TensorType) and not isinstance(node, Var | Constant)
    ]
    model = to_model(extract(module, [ids[node] for node in nodes]))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        results = session.run(None, {arg.name: feed[arg.name] for arg in session.get_inputs()})
    except Exception as error:
        raise RunError(f"ONNX Runtime cannot run the model: {error}") from None
    tensors = dict(zip(nodes, results, strict=True)) | bind_inputs(module["main"], feed)
    return Dump(module, tensors, name=_NAME)


def runner_for(module: IRModule) -> Runner | None:
    """ONNX Runtime, unless more than the weights are in bfloat16 or the like, which it refuses."""
    inference = infer(module)
    is_refused = any(
        hasattr(ml_dtypes, tensor.dtype)
        for node in post_order(module["main"])
        if isinstance(node, Call | Var)
        for tensor in tensor_types_in(inference.type(node))
    )
    return None if is_refused else Runner(_NAME, _run_onnx)


def _run_onnx(path: Path, feed: dict[str, Any]) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return session.run(None, {arg.name: feed[arg.name] for arg in session.get_inputs()})
