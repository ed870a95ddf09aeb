"""ONNX Runtime's attention ops. Inside, a tensor's axes are batch, head, token and feature."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


def _by_head(x: Array, heads: int) -> Array:
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def _by_token(x: Array) -> Array:
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], x.shape[1] * x.shape[3])


def _scores(query: Array, key: Array, scale: float) -> Array:
    keys = jnp.repeat(key, query.shape[1] // key.shape[1], axis=1)
    scores: Array = query @ keys.mT * (scale or query.shape[3] ** -0.5)
    return scores


def _biased(scores: Array, bias: Array | None) -> Array:
    if bias is None:
        return scores
    pairs = zip(bias.shape[:2], scores.shape, strict=False)
    if bias.shape[2:] != scores.shape[2:] or any(own not in (1, size) for own, size in pairs):
        raise NotImplementedError(f"a bias of {bias.shape} for scores of {scores.shape}")
    return scores + bias


def _hidden_by(mask: Array, batch: int, length: int, total: int) -> Array:
    """Where a mask hides a key. It has a flag for each, or the rows' ends and then starts."""
    if mask.shape in ((batch, total), (batch, length, total)):
        return (mask[:, None, None] if mask.ndim == 2 else mask[:, None]) <= 0
    if mask.shape not in ((batch,), (2 * batch,)):
        raise NotImplementedError(f"a mask of the shape {mask.shape}")
    bounds, places = mask.reshape(-1, 1, 1, 1), jnp.arange(total)
    is_late = places >= bounds[:batch]
    return is_late if len(mask) == batch else is_late | (places < bounds[batch:])


def _attended(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    bias: Array | None,
    past_length: int,
    scale: float,
    mask_filter_value: float,
    unidirectional: int,
) -> Array:
    scores = _biased(_scores(query, key, scale), bias)
    batch, _, length, total = scores.shape
    if mask is not None:
        hidden = _hidden_by(mask, batch, length, total)
        scores += jnp.where(hidden, mask_filter_value, 0).astype(scores.dtype)
    if unidirectional and length > 1:
        if total != past_length + length:
            raise NotImplementedError(
                "unidirectional=1 and keys for other tokens than the queries'"
            )
        is_ahead = jnp.arange(total) > past_length + jnp.arange(length)[:, None]
        scores = jnp.where(is_ahead, -jnp.inf, scores)
    return _by_token(jax.nn.softmax(scores) @ value)


def _self_attended(
    merged: Array,
    sizes: tuple[int, ...] | None,
    heads: int,
    past: Array | None,
    mask: Array | None,
    bias: Array | None,
    *options: Any,
) -> tuple[Array, ...]:
    parts = jnp.split(merged, [sizes[0], sizes[0] + sizes[1]] if sizes else 3, axis=2)
    query, key, value = (_by_head(part, heads) for part in parts)
    if past is not None:
        key, value = jnp.concatenate([past[0], key], 2), jnp.concatenate([past[1], value], 2)
    result = _attended(query, key, value, mask, bias, key.shape[2] - query.shape[2], *options)
    return (result, jnp.stack([key, value])) if key.shape == value.shape else (result,)


def projected(
    x: Array,
    weight: Array,
    bias: Array | None,
    mask: Array | None,
    past: Array | None,
    attention_bias: Array | None,
    *,
    mask_filter_value: float,
    num_heads: int,
    qkv_hidden_sizes: tuple[int, ...] | None,
    scale: float,
    unidirectional: int,
) -> tuple[Array, ...]:
    """Self-attention, with the projection to queries, keys and values."""
    merged = x @ weight if bias is None else x @ weight + bias
    options = scale, mask_filter_value, unidirectional
    return _self_attended(merged, qkv_hidden_sizes, num_heads, past, mask, attention_bias, *options)


def quantized(
    x: Array,
    weight: Array,
    bias: Array,
    x_scale: Array,
    weight_scale: Array,
    mask: Array | None,
    x_zero: Array | None,
    weight_zero: Array | None,
    past: Array | None,
    *,
    mask_filter_value: float,
    num_heads: int,
    scale: float,
    unidirectional: int,
) -> tuple[Array, ...]:
    """Self-attention whose projection is of integers."""

    def centred(stored: Array, zero: Array | None) -> Array:
        return stored.astype(jnp.int32) - (0 if zero is None else zero.astype(jnp.int32))

    if x_scale.size != 1 or (x_zero is not None and x_zero.size != 1):
        raise NotImplementedError("several scales or zero points for the input")
    totals = centred(x, x_zero) @ centred(weight, weight_zero)
    merged = totals.astype(bias.dtype) * (x_scale * weight_scale).astype(bias.dtype) + bias
    options = scale, mask_filter_value, unidirectional
    return _self_attended(merged, None, num_heads, past, mask, None, *options)


def multi_head(
    query: Array,
    key: Array | None,
    value: Array | None,
    bias: Array | None,
    mask: Array | None,
    attention_bias: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    *,
    mask_filter_value: float,
    num_heads: int,
    scale: float,
    unidirectional: int,
) -> tuple[Array, ...]:
    """Attention to keys and values that are given by token, or by head as a cache holds them."""
    if key is None or value is None:
        raise NotImplementedError("packed keys and values")
    if (past_key is None) != (past_value is None) or (key.ndim == 4 and past_key is not None):
        raise NotImplementedError("this combination of caches")
    width = query.shape[2]
    biases = [0, 0, 0] if bias is None else jnp.split(bias, [width, 2 * width])
    query = _by_head(query + biases[0], num_heads)
    if key.ndim == 3:
        key, value = _by_head(key + biases[1], num_heads), _by_head(value + biases[2], num_heads)
    past_length = 0
    if past_key is not None and past_value is not None:
        past_length = past_key.shape[2]
        key, value = jnp.concatenate([past_key, key], 2), jnp.concatenate([past_value, value], 2)
    options = scale, mask_filter_value, unidirectional
    return _attended(query, key, value, mask, attention_bias, past_length, *options), key, value


def _rotated(x: Array, places: Array, cos: Array, sin: Array, interleaved: int) -> Array:
    """Turns a pair of features for each angle in the tables. `places` is by batch and token."""
    if cos.ndim != 2 or cos.shape != sin.shape or 2 * cos.shape[1] > x.shape[3]:
        raise NotImplementedError(f"tables of {cos.shape} and {sin.shape} for heads of {x.shape}")
    half = cos.shape[1]
    cos, sin = (table[places][:, None].astype(x.dtype) for table in (cos, sin))
    turning, rest = x[..., : 2 * half], x[..., 2 * half :]
    a, b = (turning[..., ::2], turning[..., 1::2]) if interleaved else jnp.split(turning, 2, -1)
    turned = jnp.stack([a * cos - b * sin, b * cos + a * sin], -1 if interleaved else -2)
    return jnp.concatenate([turned.reshape(turning.shape), rest], -1)


def rotary(
    x: Array,
    position_ids: Array,
    cos: Array,
    sin: Array,
    *,
    interleaved: int,
    num_heads: int,
    rotary_embedding_dim: int,
) -> Array:
    """Rotary positions, for a tensor by token or by head."""
    if x.ndim not in (3, 4) or cos.ndim != 2:
        raise NotImplementedError(f"an input of {x.shape} and tables of {cos.shape}")
    heads = x if x.ndim == 4 else _by_head(x, num_heads or x.shape[2] // (2 * cos.shape[1]))
    batch, _, length, size = heads.shape
    if 2 * cos.shape[1] != (rotary_embedding_dim or size):
        raise NotImplementedError(f"tables of {cos.shape} for heads of {size} features")
    if position_ids.shape in ((), (1,)):
        position_ids = position_ids.reshape(1, 1) + jnp.arange(length)
    elif position_ids.shape != (batch, length):
        raise NotImplementedError(f"positions of the shape {position_ids.shape}")
    result = _rotated(heads, position_ids, cos, sin, interleaved)
    return result if x.ndim == 4 else _by_token(result)


def _appended(past: Array | None, new: Array, starts: Array, room: int) -> Array:
    """A cache of `room` tokens: in each row the past up to its start, the new ones, then zeros."""
    offsets = jnp.arange(room)[:, None] - starts[:, None, None, None]
    length = new.shape[2]
    placed = jnp.take_along_axis(new, jnp.clip(offsets, 0, length - 1), axis=2, mode="clip")
    cache = jnp.where((offsets >= 0) & (offsets < length), placed, 0)
    if past is None:
        return cache
    padded = jnp.pad(past, [(0, 0), (0, 0), (0, room - past.shape[2]), (0, 0)])
    return jnp.where(offsets < 0, padded, cache)


def grouped(
    query: Array,
    key: Array | None,
    value: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    last_places: Array,
    total_length: Any,
    cos: Array | None,
    sin: Array | None,
    position_ids: Array | None,
    attention_bias: Array | None,
    head_sink: Array | None,
    *,
    do_rotary: int,
    kv_num_heads: int,
    local_window_size: int,
    num_heads: int,
    rotary_interleaved: int,
    scale: float,
    smooth_softmax: int,
    softcap: float,
) -> tuple[Array, ...]:
    """Causal attention in which heads share keys and values, and each row has its own length."""
    if key is None and value is None:
        merged = _by_head(query, num_heads + 2 * kv_num_heads)
        query, key, value = jnp.split(merged, [num_heads, num_heads + kv_num_heads], axis=1)
    elif key is None or value is None or not query.shape[1] == key.shape[1] == value.shape[1]:
        raise NotImplementedError("keys and values for other tokens than the queries'")
    else:
        query = _by_head(query, num_heads)
        key, value = _by_head(key, kv_num_heads), _by_head(value, kv_num_heads)
    batch, _, length, size = query.shape
    total = int(total_length.item())
    if (past_key is None) != (past_value is None) or not 0 < length <= total:
        raise NotImplementedError(f"half a cache, or {length} new tokens of {total}")
    if past_key is not None and (past_key.dtype, past_key.shape[3]) != (key.dtype, size):
        raise NotImplementedError("a quantised cache")
    ends = last_places.reshape(batch) + 1
    # A first prompt may be padded on the right. Later tokens end where their row does.
    starts = jnp.zeros_like(ends) if total == length else ends - length
    places = starts[:, None] + jnp.arange(length)
    if do_rotary:
        if cos is None or sin is None:
            raise ValueError("do_rotary needs cos_cache and sin_cache")
        if position_ids is None:
            turns = places
        elif position_ids.shape != places.shape:
            raise NotImplementedError(f"positions of the shape {position_ids.shape}")
        else:
            # Of a first prompt's positions, only the very first is read.
            turns = position_ids[0, 0] + places if total == length else position_ids
        query, key = (_rotated(x, turns, cos, sin, rotary_interleaved) for x in (query, key))
    room = max(total, 0 if past_key is None else past_key.shape[2])
    keys, values = (
        _appended(past_key, key, starts, room),
        _appended(past_value, value, starts, room),
    )

    scores = _scores(query, keys[:, :, :total], scale)
    if softcap > 0:
        scores = softcap * jnp.tanh(scores / softcap)
    scores = _biased(scores, attention_bias)
    distances = places[:, None, :, None] - jnp.arange(total)
    is_seen = (distances >= 0) & (jnp.arange(total) < ends[:, None, None, None])
    if local_window_size >= 0:
        is_seen &= distances < local_window_size
    scores = jnp.where(is_seen, scores, -jnp.inf)
    if head_sink is not None or smooth_softmax == 1:
        # One more score, which takes its share and brings no value.
        sink = jnp.zeros(num_heads, scores.dtype) if head_sink is None else head_sink
        sinks = jnp.broadcast_to(sink.reshape(num_heads, 1, 1), (*scores.shape[:3], 1))
        scores = jnp.concatenate([scores, sinks], 3)
    weights = jnp.where(is_seen, jax.nn.softmax(scores)[..., :total], 0)
    shared = jnp.repeat(values[:, :, :total], num_heads // kv_num_heads, axis=1)
    return _by_token(weights @ shared), keys, values
