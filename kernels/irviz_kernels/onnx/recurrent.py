"""RNN, GRU and LSTM: three cells, and the scan over time and directions that they share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array, lax

from irviz_kernels.elementwise import relu

_Activation: TypeAlias = Callable[[Array], Array]
_State: TypeAlias = tuple[Array, ...]
# From a direction, its activations, the projected input and the state, to the next state.
_Cell: TypeAlias = Callable[[int, Sequence[_Activation], Array, _State], _State]

# Each function, and the defaults of the alpha and beta that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., Array], tuple[float, ...]]] = {
    "relu": (relu, ()),
    "tanh": (jnp.tanh, ()),
    "sigmoid": (jax.nn.sigmoid, ()),
    "softsign": (jax.nn.soft_sign, ()),
    "softplus": (jax.nn.softplus, ()),
    "leakyrelu": (lambda alpha, x: jax.nn.leaky_relu(x, alpha), (0.01,)),
    "thresholdedrelu": (lambda alpha, x: jnp.where(x > alpha, x, 0), (1.0,)),
    "elu": (lambda alpha, x: jax.nn.elu(x, alpha), (1.0,)),
    "affine": (lambda alpha, beta, x: alpha * x + beta, (1.0, 0.0)),
    "scaledtanh": (lambda alpha, beta, x: alpha * jnp.tanh(beta * x), (1.0, 1.0)),
    "hardsigmoid": (lambda alpha, beta, x: jnp.clip(alpha * x + beta, 0, 1), (0.2, 0.5)),
}
_BACKWARDS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def rnn(
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None,
    lengths: Array | None,
    initial_h: Array | None,
    *,
    clip: float | None,
    **layer: Any,
) -> tuple[Array, ...]:
    """All hidden states, and the last."""
    input_bias, state_bias = _biases(bias, w)

    def cell(d: int, functions: Sequence[_Activation], given: Array, state: _State) -> _State:
        return (functions[0](_clipped(given + state[0] @ r[d].T, clip)),)

    return _run(cell, ("tanh",), x, w, r, input_bias + state_bias, lengths, [initial_h], **layer)


def gru(
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None,
    lengths: Array | None,
    initial_h: Array | None,
    *,
    clip: float | None,
    linear_before_reset: int,
    **layer: Any,
) -> tuple[Array, ...]:
    """All hidden states, and the last. The gates are stored as update, reset, hidden."""
    input_bias, state_bias = _biases(bias, w)
    gates = 2 * r.shape[2]

    def cell(d: int, functions: Sequence[_Activation], given: Array, state: _State) -> _State:
        (f, g), (h,) = functions, state
        both = given[:, :gates] + h @ r[d, :gates].T + state_bias[d, :gates]
        update, reset = jnp.split(f(_clipped(both, clip)), 2, axis=1)
        if linear_before_reset:
            past = reset * (h @ r[d, gates:].T + state_bias[d, gates:])
        else:
            past = (reset * h) @ r[d, gates:].T + state_bias[d, gates:]
        return ((1 - update) * g(_clipped(given[:, gates:] + past, clip)) + update * h,)

    return _run(cell, ("sigmoid", "tanh"), x, w, r, input_bias, lengths, [initial_h], **layer)


def lstm(
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None,
    lengths: Array | None,
    initial_h: Array | None,
    initial_c: Array | None,
    peepholes: Array | None,
    *,
    clip: float | None,
    input_forget: int,
    **layer: Any,
) -> tuple[Array, ...]:
    """All hidden states, the last, and the last cell. The gates are input, output, forget, cell."""
    input_bias, state_bias = _biases(bias, w)

    def cell(d: int, functions: Sequence[_Activation], given: Array, state: _State) -> _State:
        (f, g, squash), (h, c) = functions, state
        to_input, to_output, to_forget, to_cell = jnp.split(given + h @ r[d].T, 4, axis=1)

        def gate(total: Array, peephole: int, seen: Array) -> Array:
            if peepholes is not None:
                total = total + jnp.split(peepholes[d], 3)[peephole] * seen
            return f(_clipped(total, clip))

        admitted = gate(to_input, 0, c)
        kept = 1 - admitted if input_forget else gate(to_forget, 2, c)
        c = kept * c + admitted * g(_clipped(to_cell, clip))
        return gate(to_output, 1, c) * squash(c), c

    usual, initial = ("sigmoid", "tanh", "tanh"), [initial_h, initial_c]
    return _run(cell, usual, x, w, r, input_bias + state_bias, lengths, initial, **layer)


def _run(
    cell: _Cell,
    usual: tuple[str, ...],
    x: Array,
    w: Array,
    r: Array,
    bias: Array,
    lengths: Array | None,
    initial: Sequence[Array | None],
    *,
    activations: Sequence[str] | None,
    activation_alpha: Sequence[float] | None,
    activation_beta: Sequence[float] | None,
    direction: str,
    hidden_size: int | None,
    layout: int = 0,
) -> tuple[Array, ...]:
    if direction not in _BACKWARDS:
        raise NotImplementedError(f"direction={direction!r}")
    backwards = _BACKWARDS[direction]
    if len(backwards) != len(w) or hidden_size not in (None, r.shape[2]):
        raise ValueError(f"weights of {r.shape} do not fit {direction}, hidden_size={hidden_size}")
    functions = _activations(activations or usual * 2, activation_alpha, activation_beta)
    if layout:
        x, initial = x.swapaxes(0, 1), [s if s is None else s.swapaxes(0, 1) for s in initial]
    steps, batch = x.shape[:2]
    is_live = jnp.arange(steps)[:, None, None] < (steps if lengths is None else lengths[:, None])

    def step(d: int, state: _State, now: tuple[Array, Array]) -> tuple[_State, Array]:
        given, live = now
        new = cell(d, functions[d * len(usual) : (d + 1) * len(usual)], given, state)
        held = tuple(jnp.where(live, a, b) for a, b in zip(new, state, strict=True))
        return held, jnp.where(live, new[0], 0)

    histories, finals = [], []
    for d, reverse in enumerate(backwards):
        zeros = jnp.zeros((batch, r.shape[2]), x.dtype)
        start = tuple(zeros if s is None else s[d] for s in initial)
        projected = x @ w[d].T + bias[d]
        final, history = lax.scan(partial(step, d), start, (projected, is_live), reverse=reverse)
        histories.append(history)
        # An empty sequence ends in zeros, as in ONNX Runtime, whatever it started from.
        finals.append([jnp.where(is_live.any(0), state, 0) for state in final])
    outputs = jnp.stack(histories, 1).astype(x.dtype)
    states = [jnp.stack(state, layout).astype(x.dtype) for state in zip(*finals, strict=True)]
    return outputs.transpose(2, 0, 1, 3) if layout else outputs, *states


def _activations(
    names: Sequence[str], alphas: Sequence[float] | None, betas: Sequence[float] | None
) -> list[_Activation]:
    """Each function takes the next alpha and beta, if it has a use for them."""
    queues = iter(alphas or ()), iter(betas or ())
    functions: list[_Activation] = []
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise NotImplementedError(f"the activation {name!r}")
        function, defaults = _ACTIVATIONS[name.lower()]
        functions.append(partial(function, *map(next, queues, defaults)))
    return functions


def _biases(bias: Array | None, w: Array) -> list[Array]:
    """The input's and the state's, which are stored end to end."""
    return [jnp.zeros(w.shape[:2], w.dtype)] * 2 if bias is None else jnp.split(bias, 2, 1)


def _clipped(x: Array, limit: float | None) -> Array:
    return x if limit is None else jnp.clip(x, -limit, limit)
