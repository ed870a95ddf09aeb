"""Ops on weights of a few bits, which have a scale for each block of them."""

from irviz.dialects.onnx.ops.declaration import function_body, kernel
from irviz.dialects.relay.ops.linear import product_flops
from irviz.dialects.relay.ops.rules import require_choice, with_dims
from irviz.ir import Fact, Family, TensorType, Trait, dims
from irviz.ir.errors import TypeRuleError


def _product_type(a: Fact, *, K: int, N: int, transB: int = 1) -> TensorType:
    inner, outer = (K, N) if transB else (N, K)
    if not dims.may_equal(a.tensor.dim(-1), inner):
        raise TypeRuleError(f"the last dimension of A must be {inner}, got {a.type}")
    return with_dims(a.tensor, -1, outer)


def _gathered_type(
    data: Fact, indices: Fact, scales: Fact, *, bits: int, gather_axis: int
) -> TensorType:
    table = data.tensor.with_dtype(scales.tensor.dtype)
    if data.tensor.dtype == "uint8":
        require_choice("bits", bits, 2, 4, 8)
        table = with_dims(table, -1, table.dim(-1) * (8 // bits))
    return with_dims(table, gather_axis, *indices.tensor.shape)


kernel(
    "com.microsoft.MatMulNBits",
    "packed_weights:matmul",
    rule=_product_type,
    # It allows a runtime to round A, and does not oblige it to.
    ignored=("accuracy_level",),
    family=Family.LINEAR,
    traits=Trait.ON_QUANTISED,
    flops=product_flops,
    limits="g_idx; weights that are empty, or laid out for a GPU",
)
function_body(
    "com.microsoft.MatMulBnb4",
    rule=_product_type,
    family=Family.LINEAR,
    traits=Trait.ON_QUANTISED,
    flops=product_flops,
)
kernel(
    "com.microsoft.GatherBlockQuantized",
    "packed_weights:gather",
    rule=_gathered_type,
    eager=True,
    index_bound=lambda data, *, gather_axis: {1: data.dim(gather_axis)},
    family=Family.INDEXING,
    traits=Trait.ON_QUANTISED,
    limits="data of floats; an index out of range",
)
