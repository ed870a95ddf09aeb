"""What ONNX Runtime's quantisers do that a quantised model does not show."""

from irviz.dialects.onnx.mixing.counterparts import Stretch
from irviz.dialects.onnx.records import node_name
from irviz.ir import Call, post_order

# What `quantize_static` takes on, unless it is given `op_types_to_quantize`.
QUANTISED_BY_DEFAULT = frozenset({
    "Add", "ArgMax", "AveragePool", "BatchNormalization", "Clip", "Concat", "Conv", "ConvTranspose",
    "CumSum", "EmbedLayerNormalization", "Flatten", "Gather", "GatherElements", "Gemm",
    "GlobalAveragePool", "InstanceNormalization", "LayerNormalization", "LeakyRelu", "MatMul",
    "MaxPool", "Mul", "Pad", "Relu", "Reshape", "Resize", "Sigmoid", "Slice", "Softmax", "Split",
    "Squeeze", "TopK", "Transpose", "Unsqueeze", "Where",
})  # fmt: skip


def quantises_its_input(op_types: set[str], *, is_coded: bool) -> bool:
    """Whether these ops, which only move elements, are quantised even if they are given floats."""
    return "Split" in op_types or ("Pad" in op_types and not is_coded)


def aliases_in(stretch: Stretch) -> dict[str, str]:
    """`quantize_dynamic` makes each Gemm a MatMul, and renames it, before it looks at names."""
    nodes = post_order(stretch.head, skip=set(stretch.reads))
    if not any(isinstance(node, Call) and str(node.op) == "onnx.MatMulInteger" for node in nodes):
        return {}
    names = [node_name(call) for call in stretch.precise_calls if _becomes_matmul(call)]
    return {name: f"{name}_MatMul" for name in names}


def _becomes_matmul(call: Call) -> bool:
    if str(call.op) != "onnx.Gemm":
        return False
    plain = {"alpha": 1, "beta": 1, "transA": 0}
    return all(call.attrs.get(name, value) == value for name, value in plain.items())
