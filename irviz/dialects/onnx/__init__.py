"""ONNX: models open one to one as `onnx.*` ops, and modules save as models."""

from irviz.ir import Dialect, FileFormat
from irviz.ir.dialect import Syntax

DIALECT = Dialect(
    prefix="onnx.",
    op_named="irviz.dialects.onnx.ops:op_named",
    formats=(
        FileFormat(
            ".onnx",
            "irviz.dialects.onnx.reader:read",
            "irviz.dialects.onnx.writer:write",
            objects=("ModelProto", "GraphProto", "NodeProto"),
        ),
    ),
    tensor_formats=(FileFormat(".pb", "irviz.dialects.onnx.tensor_file:read"),),
    fallback="irviz.dialects.onnx.ops.fallback:run_node",
    shown_attribute="irviz.dialects.onnx.dtypes:shown_attribute",
    engines=(("onnxruntime", "irviz.dialects.onnx.engine:onnx_runtime"),),
    runner="irviz.dialects.onnx.engine:RUNNER",
    lowering="irviz.dialects.onnx.mixing:lowering_to",
    mirrors_files=True,
    version_attribute="opset",
    means_the_same="irviz.dialects.onnx.meanings:means_the_same",
    defaults="irviz.dialects.onnx.ops.schemas:implied_attributes",
    syntax=Syntax(counts={"opset": 2**63 - 1, "outputs": 100_000}, exact_floats=True),
)
