"""Builders for the ops that read, write or find indices."""

from typing import Any

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr
from irviz.ir.operator import REQUIRED
from irviz.relay.expr import TupleWrapper
from irviz.relay.op.arguments import dtype_attr, ints, is_dynamic, operand
from irviz.relay.op.builder import builder

take = builder(ops.take, "data indices axis batch_dims mode")
gather = builder(ops.gather, "data axis indices", axis=REQUIRED)
gather_nd = builder(ops.gather_nd)
scatter_elements = builder(ops.scatter_elements)
scatter_nd = builder(ops.scatter_nd)
argwhere = builder(ops.argwhere)
sort = builder(ops.sort, "data axis is_ascend", is_ascend=1)
argsort = builder(ops.argsort, is_ascend=1, dtype="int32")


def sparse_to_dense(
    sparse_indices: Expr, output_shape: Any, sparse_values: Expr, default_value: Any = 0
) -> Call:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    operands = sparse_indices, sparse_values, operand(default_value)
    if isinstance(output_shape, Expr):
        return ops.dyn_sparse_to_dense(*operands, output_shape)
    return ops.sparse_to_dense(*operands, output_shape=ints(output_shape))


def topk(
    data: Expr,
    k: Any = 1,
    axis: int = -1,
    ret_type: str = "both",
    is_ascend: bool = False,
    dtype: Any = "int32",
) -> Any:
    """The `k` largest elements along `axis`: their "values", their "indices", or "both"."""
    attrs = {"axis": axis, "ret_type": ret_type, "is_ascend": is_ascend, "dtype": dtype_attr(dtype)}
    if is_dynamic(k):
        call = ops.dyn_topk(data, k, k=None, **attrs)
    else:
        (count,) = ints(k) or (0,)
        call = ops.topk(data, k=count, **attrs)
    return TupleWrapper(call, 2) if ret_type == "both" else call
