"""Fused attention, its caches of keys and values, and rotary positions."""

from typing import Any

import numpy as np

from irviz.dialects.onnx.ops.declaration import kernel
from irviz.dialects.relay.ops.rules import require_at_least, require_one_element, require_rank
from irviz.ir import ANY, Array, Dim, Fact, Family, TensorType, Trait, TupleType, Type, dims
from irviz.ir.errors import RunError, TypeRuleError

_ATTENTION: dict[str, Any] = {"family": Family.LINEAR, "traits": Trait.IGNORES_MINUS_INF}


def _require_shape(name: str, operand: Fact | None, *shape: Dim) -> None:
    if operand and not operand.type.is_compatible(expected := operand.tensor.with_shape(shape)):
        raise TypeRuleError(f"{name} must be {expected}, got {operand.type}")


def _head_size(width: Dim, heads: int) -> Dim:
    require_at_least("the number of heads", heads, 1)
    if not dims.may_equal(width % heads, 0):
        raise TypeRuleError(f"a width of {width} cannot be shared among {heads} heads")
    return width // heads


def _note_mask(mask: Fact | None, batch: Dim, keys: Dim) -> None:
    """Masks come in many layouts, so a misfit is no error here. Samples heed the comparison."""
    if mask and mask.tensor.rank in (2, 3):
        dims.may_equal(mask.tensor.dim(0), batch)
        dims.may_equal(mask.tensor.dim(-1), keys)


def _first(result: Type) -> TensorType:
    first = result.fields[0] if isinstance(result, TupleType) else result
    assert isinstance(first, TensorType)
    return first


def _attending_flops(result: Type, query_width: Dim, keys: Dim, heads: int) -> Dim:
    """Two products and a softmax, with no discount for what a mask hides."""
    batch, length, value_width = _first(result).shape
    return batch * length * keys * (2 * query_width + 2 * value_width + 5 * heads)


def _widths(weight: TensorType, sizes: tuple[int, ...] | None) -> tuple[Dim, ...]:
    """Of the queries, the keys and the values."""
    widths = sizes or (weight.dim(1) // 3,) * 3
    if len(widths) != 3 or not dims.may_equal(sum(widths), weight.dim(1)):
        raise TypeRuleError(f"the weights {weight} do not hold three parts {list(widths)} wide")
    return widths


def _projected_types(
    x: Fact,
    weight: Fact,
    bias: Fact | None,
    mask: Fact | None,
    past: Fact | None,
    *,
    num_heads: int,
    past_present_share_buffer: int,
    qkv_hidden_sizes: tuple[int, ...] | None,
) -> tuple[TensorType, ...]:
    require_rank("the input", x.tensor, 3)
    batch, length, width = x.tensor.shape
    _require_shape("the weights", weight, width, ANY)
    _require_shape("the bias", bias, weight.tensor.dim(1))
    widths = _widths(weight.tensor, qkv_hidden_sizes)
    head_size, _, _ = (_head_size(part, num_heads) for part in widths)
    _require_shape("the past", past, 2, batch, num_heads, ANY, head_size)
    keys = length
    if past:
        keys = past.tensor.dim(3) + (0 if past_present_share_buffer else length)
    _note_mask(mask, batch, keys)
    shapes = (batch, length, widths[2]), (2, batch, num_heads, keys, head_size)
    return tuple(map((bias or x).tensor.with_shape, shapes))


def _projected_flops(
    x: TensorType,
    weight: TensorType,
    bias: Type | None,
    mask: Type | None,
    past: TensorType | None,
    *,
    result: Type,
    num_heads: int,
    qkv_hidden_sizes: tuple[int, ...] | None,
) -> Dim:
    keys = x.dim(1) + (past.dim(3) if past else 0)
    attending = _attending_flops(result, _widths(weight, qkv_hidden_sizes)[0], keys, num_heads)
    return 2 * x.size * weight.dim(1) + attending


def _without_quantisation(inputs: tuple[Any, ...]) -> list[Any]:
    """Those of QAttention's inputs that Attention has too."""
    return [inputs[n] if n < len(inputs) else None for n in (0, 1, 2, 5, 8)]


_SHARED_BUFFER = "a buffer that past and present share"
kernel(
    "com.microsoft.Attention",
    "fused_attention:projected",
    rule=_projected_types,
    flops=_projected_flops,
    limits=f"rotary positions; {_SHARED_BUFFER}; a mask of rank 4 or of cumulated lengths",
    **_ATTENTION,
)
kernel(
    "com.microsoft.QAttention",
    "fused_attention:quantized",
    rule=lambda *inputs, num_heads, past_present_share_buffer: _projected_types(
        *_without_quantisation(inputs),
        num_heads=num_heads,
        past_present_share_buffer=past_present_share_buffer,
        qkv_hidden_sizes=None,
    ),
    flops=lambda *inputs, result, num_heads: _projected_flops(
        *_without_quantisation(inputs), result=result, num_heads=num_heads, qkv_hidden_sizes=None
    ),
    limits="what Attention is refused with",
    family=Family.LINEAR,
    traits=Trait.ON_QUANTISED,
)


def _key_count(query: TensorType, key: TensorType | None, past: TensorType | None) -> Dim:
    new = (key or query).dim(2 if key and key.rank == 4 else 1)
    return new + past.dim(2) if past else new


def _multi_head_types(
    query: Fact,
    key: Fact | None,
    value: Fact | None,
    bias: Fact | None,
    mask: Fact | None,
    attention_bias: Fact | None,
    past_key: Fact | None,
    past_value: Fact | None,
    past_length: Fact | None,
    *,
    num_heads: int,
) -> tuple[TensorType, ...]:
    require_rank("the query", query.tensor, 3 if key else 5)
    batch, length = query.tensor.shape[:2]
    key_size = _head_size(query.tensor.dim(2), num_heads) if key else query.tensor.dim(4)
    value_size = key_size
    if key and value and value.tensor.rank == 4:
        value_size = value.tensor.dim(3)
        _require_shape("the key", key, batch, num_heads, value.tensor.dim(2), key_size)
        _require_shape("the value", value, batch, num_heads, ANY, ANY)
    elif key and value:
        value_size = _head_size(value.tensor.dim(-1), num_heads)
        _require_shape("the key", key, batch, value.tensor.dim(1), num_heads * key_size)
        _require_shape("the value", value, batch, ANY, ANY)
    _require_shape("the bias", bias, num_heads * (2 * key_size + value_size))
    keys = _key_count(query.tensor, *(x.tensor if x else None for x in (key, past_key)))
    if past_key:
        past = past_key.tensor.dim(2)
        _require_shape("past_key", past_key, batch, num_heads, past, key_size)
        _require_shape("past_value", past_value, batch, num_heads, past, value_size)
        keys = past if past_length else keys
    _note_mask(mask, batch, keys)
    shapes = [
        (batch, length, num_heads * value_size),
        *((batch, num_heads, keys, size) for size in (key_size, value_size)),
        (batch, num_heads, length, ANY if past_length else keys),
    ]
    return tuple(map(query.tensor.with_shape, shapes))


def _multi_head_flops(
    query: TensorType, key: TensorType | None, *others: Any, result: Type, num_heads: int
) -> Dim:
    past = others[4] if len(others) > 4 else None
    width = query.dim(2) if key else num_heads * query.dim(4)
    return _attending_flops(result, width, _key_count(query, key, past), num_heads)


kernel(
    "com.microsoft.MultiHeadAttention",
    "fused_attention:multi_head",
    rule=_multi_head_types,
    flops=_multi_head_flops,
    limits=f"packed keys and values; {_SHARED_BUFFER}; the scores as an output",
    **_ATTENTION,
)


def _grouped_types(
    query: Fact,
    key: Fact | None,
    value: Fact | None,
    past_key: Fact | None,
    past_value: Fact | None,
    last_places: Fact,
    total_length: Fact,
    *,
    num_heads: int,
    kv_num_heads: int,
    sliding_window_cache: int,
) -> tuple[TensorType, ...]:
    require_rank("the query", query.tensor, 3)
    require_one_element("total_sequence_length", total_length.tensor)
    batch, length, width = query.tensor.shape
    _head_size(num_heads, kv_num_heads)
    head_size = _head_size(width, num_heads if key else num_heads + 2 * kv_num_heads)
    for name, new in (("the key", key), ("the value", value)):
        _require_shape(name, new, batch, ANY, kv_num_heads * head_size)
    if not dims.may_equal(last_places.tensor.size, batch):
        raise TypeRuleError(f"seqlens_k must have {batch} elements, got {last_places.type}")
    (total,) = total_length.dims or (ANY,)
    cache = query.tensor.with_shape((batch, kv_num_heads, total, head_size))
    if past_key:
        # A quantised cache has a dtype and a width of its own.
        _require_shape("past_key", past_key, batch, kv_num_heads, ANY, ANY)
        _require_shape("past_value", past_value, *past_key.tensor.shape)
        _, _, room, stored = past_key.tensor.shape
        # It holds unless the cache has room to spare, and samples heed the comparison.
        dims.may_equal(total, room + length)
        room = room if sliding_window_cache else dims.maximum(room, total)
        cache = past_key.tensor.with_shape((batch, kv_num_heads, room, stored))
    result = query.tensor.with_shape((batch, length, num_heads * head_size))
    return result, cache, cache, result.with_shape((batch, num_heads, length, total))


def _grouped_flops(query: TensorType, *, result: Type, num_heads: int) -> Dim:
    cache = result.fields[1] if isinstance(result, TupleType) else None
    keys = cache.dim(2) if isinstance(cache, TensorType) else query.dim(1)
    return _attending_flops(result, _first(result).dim(2), keys, num_heads)


def _require_within(name: str, values: Array, low: int, end: int) -> None:
    if (outside := values[(values < low) | (values >= end)]).size:
        raise RunError(f"{name} must be from {low} to {end - 1}, got {outside[0]}")


def _check_grouped(
    query: Array,
    key: Array | None,
    value: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    last_places: Array,
    total_length: Array,
    cos: Array | None,
    sin: Array | None,
    position_ids: Array | None,
    *,
    do_rotary: int,
    sliding_window_cache: int,
) -> None:
    if sliding_window_cache:
        return
    length, total = query.shape[1], np.asarray(total_length).item()
    room = 0 if past_key is None else past_key.shape[2]
    last = np.asarray(last_places)
    # After the first step, the new tokens follow those in the cache.
    first, end = (0, total) if total == length else (length - 1, min(total, room + length))
    _require_within("seqlens_k", last, first, end)
    if do_rotary and cos is not None:
        places = last if position_ids is None else np.asarray(position_ids)
        if total == length:
            places = np.arange(length) + (0 if position_ids is None else places.flat[0])
        _require_within("a position", places, 0, len(cos))


kernel(
    "com.microsoft.GroupQueryAttention",
    "fused_attention:grouped",
    rule=_grouped_types,
    static=(6,),
    check=_check_grouped,
    flops=_grouped_flops,
    limits="a quantised or sliding cache; norms of queries and keys; query_seqlens; "
    "the scores as an output",
    **_ATTENTION,
)


def _check_positions(x: Array, position_ids: Array, cos: Array) -> None:
    places = np.asarray(position_ids)
    # A lone position is that of the first token.
    following = x.shape[-2] - 1 if places.size == 1 else 0
    _require_within("a position", places, 0, len(cos) - following)


kernel(
    "com.microsoft.RotaryEmbedding",
    "fused_attention:rotary",
    rule=lambda x: x.type,
    check=_check_positions,
    index_bound=lambda x, position_ids, cos: {1: cos.dim(0)},
    family=Family.ELEMENTWISE,
    limits="a scale; packed batches",
)
