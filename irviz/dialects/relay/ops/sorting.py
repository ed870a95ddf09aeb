"""Ops that order or search. Equal elements keep their order."""

import numpy as np

from irviz.dialects.relay.ops.rules import require_choice, with_dims
from irviz.ir import ANY, Array, Dim, Family, TensorType, Trait, TupleType, Type, dims, op
from irviz.ir.errors import TypeRuleError
from irviz.runtime.limits import claim_memory


@op("sort", kernel="sorting:sort", family=Family.REDUCTION)
def sort(data: TensorType, *, axis: int = -1, is_ascend: bool = True, dtype: str = "") -> Type:
    """`data`, in order along `axis`."""
    data.axis(axis)
    return data


@op("argsort", kernel="sorting:argsort", family=Family.REDUCTION)
def argsort(data: TensorType, *, axis: int = -1, is_ascend: bool = True, dtype: str = "") -> Type:
    """The indices that put `data` in order along `axis`."""
    data.axis(axis)
    return data.with_dtype(dtype or "int32")


def topk_type(data: TensorType, count: Dim, axis: int, ret_type: str, dtype: str) -> Type:
    """The result of a topk whose count may be unknown."""
    require_choice("ret_type", ret_type, "both", "values", "indices")
    values = with_dims(data, axis, count)
    indices = values.with_dtype(dtype or "int32")
    return {"both": TupleType([values, indices]), "values": values, "indices": indices}[ret_type]


@op("topk", kernel="sorting:topk", family=Family.REDUCTION, traits=Trait.IGNORES_MINUS_INF)
def topk(
    data: TensorType,
    *,
    k: int,
    axis: int = -1,
    ret_type: str = "both",
    is_ascend: bool = False,
    dtype: str = "",
) -> Type:
    """The `k` largest elements along `axis`, their indices, or both. A `k` below 1 takes all."""
    if dims.is_at_most(data.dim(axis) + 1, k):
        raise TypeRuleError(f"k is {k}, more than axis {axis} of {data} holds")
    return topk_type(data, k if k > 0 else data.dim(axis), axis, ret_type, dtype)


def claim_coordinates(condition: Array) -> None:
    """NumPy makes a vector of 64-bit indices for each axis, and then joins them."""
    claim_memory(2 * int(np.count_nonzero(condition)) * condition.ndim * 8)


@op(
    "argwhere",
    kernel="sorting:argwhere",
    check=claim_coordinates,
    eager=True,
    family=Family.INDEXING,
    traits=Trait.SELECTS_BY_DATA,
)
def argwhere(condition: TensorType) -> Type:
    """The coordinates of the elements that are not zero, one row each."""
    return TensorType([ANY, condition.rank], "int32")
