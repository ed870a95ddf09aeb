"""The evaluator that decides which cases count. It uses ONNX Runtime and onnx, and never irviz."""

import math
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, TensorProto, helper, shape_inference

from benchmarks.mutation.protos import (
    FLOATS,
    Array,
    Feed,
    graphs_in,
    limits,
    nodes_in,
    retyped,
    set_nodes,
)

Level = onnxruntime.GraphOptimizationLevel
_FATAL_ONLY = 4


def session(model: ModelProto, level: Any, save_as: str = "") -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.optimized_model_filepath = level, save_as
    options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=providers)


def outputs_of(model: ModelProto, feed: Feed, dtype: str) -> list[Array] | None:
    """The outputs, with floats as float32, or None if the model is invalid or fails."""
    wide = {k: v if v.dtype.kind in "ib" else v.astype(np.float32) for k, v in feed.items()}
    try:
        runnable = model if dtype == "float32" else _rounding_each_tensor(model, FLOATS[dtype])
        return list(session(runnable, Level.ORT_DISABLE_ALL).run(None, wide))
    except Exception:  # ONNX Runtime's errors share no base class.
        return None


def _rounding_each_tensor(model: ModelProto, narrow: int) -> ModelProto:
    """A float32 model that stores what each node gives in the narrow type, as a device would.

    ONNX Runtime on a CPU has few bfloat16 kernels, and carries float32 between float16 nodes.
    """
    types = _element_types(model)
    model = retyped(model, narrow, TensorProto.FLOAT)
    for graph in graphs_in(model.graph):
        nodes = []
        for node in graph.node:
            nodes.append(node)
            for index, name in enumerate(node.output):
                if types.get(name) == narrow:
                    node.output[index] = exact = f"{name} exact"
                    stored = f"{name} stored"
                    nodes.append(helper.make_node("Cast", [exact], [stored], to=narrow))
                    nodes.append(helper.make_node("Cast", [stored], [name], to=TensorProto.FLOAT))
        set_nodes(graph, nodes)
    return model


def _element_types(model: ModelProto) -> dict[str, int]:
    """Raises if an op lacks its operands' type. An op unknown to onnx gives its first float's."""
    is_standard = not any(node.domain or "Simplified" in node.op_type for node in nodes_in(model))
    typed = shape_inference.infer_shapes(model, check_type=is_standard, strict_mode=is_standard)
    types: dict[str, int] = {}
    for graph in graphs_in(typed.graph):
        values = (*graph.input, *graph.value_info, *graph.output)
        types |= {value.name: value.type.tensor_type.elem_type for value in values}
        types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
    for node in nodes_in(typed):
        floats = [types[name] for name in node.input if types.get(name, 0) in FLOATS.values()]
        for name in filter(None, node.output):
            types[name] = types.get(name) or (floats[0] if floats else TensorProto.UNDEFINED)
    return types


def moves(before: list[Array], after: list[Array]) -> list[float]:
    """How far each output moved, over its norm.

    A new shape, NaN or Inf is infinitely far, and so is another integer: indices have no norm.
    """
    return [_move(*pair) for pair in zip(before, after, strict=True)]


def _move(before: Array, after: Array) -> float:
    if before.shape != after.shape or not np.isfinite(after).all():
        return math.inf
    if before.dtype.kind in "iub":
        return 0.0 if np.array_equal(before, after) else math.inf
    exact = before.astype(np.float64)
    distance, norm = float(np.linalg.norm(after - exact)), float(np.linalg.norm(exact))
    return distance / norm if norm else math.inf if distance else 0.0


def one_rounding(dtype: str) -> float:
    return float(limits(FLOATS[dtype]).eps) / 2
