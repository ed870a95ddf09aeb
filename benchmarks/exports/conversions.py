"""What people do to an export before they ship it. Each takes a model and its inputs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import onnxruntime
import onnxsim
from onnxruntime import quantization

Conversion = Callable[[Path, Sequence[Any]], None]


def simplified(path: Path, inputs: Sequence[Any]) -> None:
    onnx.save(onnxsim.simplify(onnx.load(path))[0], path)


def fused(path: Path, inputs: Sequence[Any]) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])


def dynamically_quantised(path: Path, inputs: Sequence[Any]) -> None:
    quantization.quantize_dynamic(onnx.load(path), path, weight_type=quantization.QuantType.QUInt8)


def statically_quantised(path: Path, inputs: Sequence[Any], form: str, **options: Any) -> None:
    """Calibrated on `inputs` alone."""
    model = onnx.load(path)
    feeds = iter([{v.name: t.numpy() for v, t in zip(model.graph.input, inputs, strict=True)}])
    quantization.quantize_static(
        model,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        quantization.QuantFormat[form],
        # The others would quantise the attention mask.
        op_types_to_quantize=["Conv", "Gemm", "MatMul", "MaxPool", "Relu"],
        activation_type=quantization.QuantType.QUInt8,
        **options,
    )


EXACT: dict[str, Conversion] = {"onnxsim": simplified, "fused": fused}
QUANTISING: dict[str, Conversion] = {
    "dynamic int8": dynamically_quantised,
    "QDQ": partial(statically_quantised, form="QDQ", per_channel=True),
    "QOperator": partial(statically_quantised, form="QOperator"),
}
