"""Layer normalisations: without the mean, after a sum, and after a look-up of embeddings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.building import (
    cast,
    like,
    onnx_call,
    positions,
    require_broadcast_into,
    type_of,
)
from irviz.dialects.onnx.ops.contrib.activations import biased
from irviz.dialects.onnx.ops.contrib.quantization import dequantized
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import require_rank
from irviz.ir import Array, Dim, Expr, Family, Operand, TensorType, Trait, TupleGetItem
from irviz.ir.errors import RunError

_normalization = partial(decomposition, family=Family.NORMALIZATION)


def _by_root_mean_square(x: Expr, scale: Expr, axis: int, epsilon: float) -> tuple[Expr, Expr]:
    """The result, and what `x` was multiplied by."""
    require_broadcast_into("the scale", scale, x)
    axes = tuple(range(type_of(x).axis(axis), type_of(x).rank))
    inverse = ops.rsqrt(ops.mean(x * x, axis=axes, keepdims=True) + like(x, epsilon))
    return cast(x * inverse, type_of(scale).dtype) * scale, inverse


@_normalization("SimplifiedLayerNormalization")
def simplified(
    x: Operand, scale: Operand, *, axis: int, epsilon: float, stash_type: int
) -> tuple[Expr, ...]:
    result, inverse = _by_root_mean_square(x, scale, axis, epsilon)
    return result, cast(inverse, dtype_from_onnx(stash_type))


def _summed(x: Operand, skip: Operand, bias: Operand | None) -> Expr:
    require_broadcast_into("skip", skip, x)
    return biased(x + skip, bias)


@_normalization("com.microsoft.SkipLayerNormalization")
def skip_layer_normalization(
    x: Operand,
    skip: Operand,
    gamma: Operand,
    beta: Operand | None,
    bias: Operand | None,
    *,
    epsilon: float,
    outputs: int,
) -> Expr | tuple[Expr, ...]:
    total = _summed(x, skip, bias)
    if outputs == 1:
        return onnx_call("LayerNormalization", total, gamma, beta, epsilon=epsilon)
    parts = onnx_call("LayerNormalization", total, gamma, beta, epsilon=epsilon, outputs=3)
    return *(TupleGetItem(parts, n) for n in range(3)), total


@_normalization("com.microsoft.SkipSimplifiedLayerNormalization")
def skip_simplified(
    x: Operand, skip: Operand, gamma: Operand, bias: Operand | None, *, epsilon: float
) -> tuple[Expr, ...]:
    total = _summed(x, skip, bias)
    result, inverse = _by_root_mean_square(total, gamma, -1, epsilon)
    inverse = cast(inverse, "float32")
    return result, ops.zeros_like(inverse), inverse, total


def _table_rows(*inputs: TensorType, tables: Mapping[int, int]) -> dict[int, Dim]:
    given = {n for n, type_ in enumerate(inputs) if type_ is not None}
    return {ids: inputs[table].dim(0) for ids, table in tables.items() if {ids, table} <= given}


def _no_negative_ids(*inputs: Array | None, tables: Mapping[int, int]) -> None:
    """Gather would count them from the end."""
    for n, ids in enumerate(inputs):
        if n in tables and ids is not None and (lowest := np.min(ids, initial=0)) < 0:
            raise RunError(f"the ID {lowest} is out of range")


def _looks_up(tables: Mapping[int, int]) -> dict[str, Any]:
    """The hooks for an op whose inputs at these keys index its inputs at these values."""
    return {
        "index_bound": partial(_table_rows, tables=tables),
        "check": partial(_no_negative_ids, tables=tables),
    }


def _embedded(
    ids: Operand, rows: list[Expr], gamma: Expr, beta: Expr, mask: Operand | None, epsilon: float
) -> tuple[Expr, ...]:
    require_rank("input_ids", ids.type, 2)
    total = rows[0]
    for more in rows[1:]:
        require_broadcast_into("each embedding", more, total)
        total = total + more
    kept = ops.zeros_like(ids) if mask is None else cast(ops.equal(mask, like(mask, 1)), "int32")
    require_broadcast_into("the mask", kept, ids)
    result = onnx_call("LayerNormalization", total, gamma, beta, epsilon=epsilon)
    return result, ops.sum(kept, axis=(1,)), total


def _rows(table: Operand | None, ids: Expr | None) -> list[Expr]:
    if (table is None) != (ids is None):
        raise NotImplementedError("only one of the segments' IDs and their table")
    return [] if table is None else [onnx_call("Gather", table, ids)]


@_normalization(
    "com.microsoft.EmbedLayerNormalization",
    ignored=("mask_index_type",),
    **_looks_up({0: 2, 1: 4, 8: 3}),
)
def embed_layer_normalization(
    ids: Operand,
    segment_ids: Operand | None,
    words: Operand,
    places: Operand,
    segments: Operand | None,
    gamma: Operand,
    beta: Operand,
    mask: Operand | None,
    place_ids: Operand | None,
    *,
    epsilon: float,
) -> tuple[Expr, ...]:
    rows = _rows(words, ids) + _rows(places, place_ids or positions(ids, 1))
    return _embedded(ids, rows + _rows(segments, segment_ids), gamma, beta, mask, epsilon)


@_normalization(
    "com.microsoft.QEmbedLayerNormalization", traits=Trait.ON_QUANTISED, **_looks_up({0: 2, 1: 4})
)
def quantized_embed_layer_normalization(
    ids: Operand,
    segment_ids: Operand | None,
    words: Operand,
    places: Operand,
    segments: Operand | None,
    gamma: Operand,
    beta: Operand,
    mask: Operand | None,
    *scales_then_zeros: Operand,
    epsilon: float,
) -> tuple[Expr, ...]:
    def real(x: Expr, number: int) -> Expr:
        return dequantized(x, *scales_then_zeros[number::5])

    stored = _rows(words, ids) + _rows(places, positions(ids, 1)) + _rows(segments, segment_ids)
    rows = [real(x, number) for number, x in enumerate(stored)]
    return _embedded(ids, rows, real(gamma, 3), real(beta, 4), mask, epsilon)[:2]
