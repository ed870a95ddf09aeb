"""Ops that pick elements by their values."""

import numpy as np

from irviz.dialects.onnx.ops.building import (
    cast,
    count_in,
    sliced,
)
from irviz.dialects.onnx.ops.declaration import decomposition, function_body, kernel
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.sorting import claim_coordinates
from irviz.ir import ANY, Array, Expr, Fact, Family, Operand, TensorType, Trait, TupleGetItem, dims
from irviz.ir.errors import TypeRuleError

kernel(
    "Compress",
    "selection:compress",
    eager=True,
    family=Family.INDEXING,
    traits=Trait.SELECTS_BY_DATA,
)
kernel(
    "Unique", "selection:unique", eager=True, family=Family.INDEXING, traits=Trait.SELECTS_BY_DATA
)
function_body("ai.onnx.ml.OneHotEncoder", family=Family.INDEXING)


def _top_types(x: Fact, k: Fact, *, axis: int) -> tuple[TensorType, TensorType]:
    sizes, axis, count = list(x.tensor.shape), x.tensor.axis(axis), count_in("k", k)
    if dims.is_at_most(sizes[axis] + 1, count) and isinstance(sizes[axis], int):
        raise TypeRuleError(f"k is {count}, but axis {axis} of {x.type} has only {sizes[axis]}")
    sizes[axis] = count
    return x.tensor.with_shape(sizes), TensorType(sizes, "int64")


@decomposition(
    "TopK",
    rule=_top_types,
    static=(1,),
    family=Family.REDUCTION,
    traits=Trait.IGNORES_MINUS_INF,
)
def top_k(
    x: Operand, k: Operand, *, axis: int, largest: int = 1, sorted: int = 1
) -> tuple[Expr, ...]:
    axis = x.type.axis(axis)
    attrs = {"axis": axis, "is_ascend": not largest, "dtype": "int64"}
    if k.value is None:
        both = ops.dyn_topk(x, k, k=None, **attrs)
    elif count_in("k", k.fact) == 0:
        nothing = sliced(x, [axis], [0], [0])
        return nothing, cast(nothing, "int64")
    else:
        both = ops.topk(x, k=count_in("k", k.fact), **attrs)
    values, indices = TupleGetItem(both, 0), TupleGetItem(both, 1)
    if sorted:
        return values, indices
    # The order is open. Sorting anyway would hide that runtimes do not, so keep that of `x`.
    order = ops.argsort(indices, axis=axis, dtype="int64")
    return ops.gather(values, order, axis=axis), ops.gather(indices, order, axis=axis)


def _coordinates_not_zero(x: Array) -> Array:
    claim_coordinates(x)
    return np.argwhere(x).T.astype(np.int64, copy=False)


@decomposition(
    "NonZero",
    rule=lambda x: TensorType((x.tensor.rank, ANY), "int64"),
    kernel=_coordinates_not_zero,
    always_kernel=True,
    eager=True,
    family=Family.INDEXING,
    traits=Trait.SELECTS_BY_DATA,
)
def non_zero(x: Operand) -> Expr:
    return cast(ops.transpose(ops.argwhere(x), axes=None), "int64")
