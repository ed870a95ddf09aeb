"""A small Flax transformer and its training step."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

VOCABULARY, WIDTH, PADDING = 32, 16, 0


class Block(nn.Module):
    dtype: Any

    @nn.compact
    def __call__(self, x: Any, mask: Any) -> Any:
        attention = nn.MultiHeadDotProductAttention(2, dtype=self.dtype)
        x += attention(nn.LayerNorm(dtype=self.dtype)(x), mask=mask)
        hidden = nn.Dense(2 * WIDTH, dtype=self.dtype)(nn.LayerNorm(dtype=self.dtype)(x))
        hidden = nn.Dropout(0.1, deterministic=False)(nn.gelu(hidden))
        return x + nn.Dense(WIDTH, dtype=self.dtype)(hidden)


class Transformer(nn.Module):
    """If it `is_faulty`, it takes the norm of the rows that padding leaves at zero."""

    layers: int
    is_faulty: bool
    dtype: Any

    @nn.compact
    def __call__(self, tokens: Any) -> Any:
        is_real = tokens != PADDING
        mask = nn.combine_masks(nn.make_causal_mask(tokens), is_real[:, None, None, :])
        x = nn.Embed(VOCABULARY, WIDTH, dtype=self.dtype)(tokens)
        for _ in range(self.layers):
            x = Block(self.dtype)(x, mask)
        x = x * is_real[..., None]
        length = jnp.sqrt((x * x).sum(-1, keepdims=True) + (0 if self.is_faulty else 1e-6))
        return nn.Dense(VOCABULARY, dtype=self.dtype)(x / (length + 1))


def training(
    layers: int = 2, *, is_faulty: bool = False, dtype: Any = jnp.float32
) -> tuple[Callable[[], Callable[..., Any]], tuple[Any, ...]]:
    """What makes the step, which JAX has then not yet traced, and the step's arguments."""
    model, optimiser = Transformer(layers, is_faulty, dtype), optax.adamw(1e-2, eps=1e-4)
    tokens = jnp.array([[3, 9, 4, 27, 8, 1], [5, 12, 30, 2, PADDING, PADDING]])
    key = jax.random.key(0)
    params = jax.jit(model.init)(key, tokens)["params"]

    def new_step() -> Callable[..., Any]:
        def loss(params: Any, tokens: Any, key: Any) -> Any:
            logits = model.apply({"params": params}, tokens, rngs={"dropout": key})
            logits = logits[:, :-1].astype(jnp.float32)
            losses = optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:])
            return losses.mean(where=tokens[:, 1:] != PADDING)

        def step(params: Any, state: Any, tokens: Any, key: Any) -> Any:
            value, gradients = jax.value_and_grad(loss)(params, tokens, key)
            updates, state = optimiser.update(gradients, state, params)
            return optax.apply_updates(params, updates), state, value

        return step

    return new_step, (params, jax.jit(optimiser.init)(params), tokens, key)
