"""JAX functions for the tests, each with its arguments."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

RANDOM = np.random.default_rng(0)
V, M = RANDOM.normal(size=4).astype("float32"), RANDOM.normal(size=(4, 4)).astype("float32")
POSITIVE = M @ M.T + np.eye(4, dtype="float32")
IMAGE = RANDOM.normal(size=(1, 2, 4, 4)).astype("float32")


@jax.custom_vjp
def clip_gradient(x):
    return x


clip_gradient.defvjp(lambda x: (x, None), lambda _, g: (jnp.clip(g, -0.1, 0.1),))


def recurrent(w, xs, reverse=False):
    def step(h, x):
        h = jnp.tanh(w @ h + x)
        return h, h.sum()

    last, sums = lax.scan(step, jnp.zeros(4, w.dtype), xs, reverse=reverse)
    return last.sum() + sums @ jnp.arange(len(xs), dtype=w.dtype)


def halved_until_small(x):
    return lax.while_loop(lambda c: abs(c[0]) > 0.1, lambda c: (c[0] / 2, c[1] + 1), (x, 0))


def switched(n, x):
    return lax.switch(n, [jnp.sin, lambda x: x, lambda x: x * V], x)


def drawn(key):
    first, *others = jax.random.split(jax.random.fold_in(key, 3), 3)
    _, steps = lax.scan(lambda c, k: (c, jax.random.randint(k, (), 0, 99)), 0, jnp.stack(others))
    return jax.random.normal(first, (3,)), steps, first


def pooled(x):
    y = lax.conv(x, IMAGE.reshape(2, 2, 2, 4)[..., :2], (1, 1), "SAME")
    return (lax.reduce_window(y, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID") ** 2).sum()


def decomposed(a, b):
    parts = jnp.linalg.cholesky(a), jnp.linalg.eigvalsh(a), jnp.linalg.svd(a, compute_uv=False)
    return *parts, jnp.linalg.qr(a)[1], jax.grad(lambda a: jnp.linalg.solve(a, b).sum())(a)


def indexed(x, i):
    updates = x.at[i].add(1), x.at[i].max(0), x.at[i].set(7), x.at[i[:1]].apply(lambda v: v * 2 + 1)
    return x[i], x[i[1]], jnp.take(x, i), *updates, lax.dynamic_update_slice(x, x[:2], (i[1],))


def rematerialised(x):
    return jax.checkpoint(lambda x: jax.nn.relu(clip_gradient(x)) * jnp.sin(x))(x).sum()


def written_in_place(x):
    reference = jax.new_ref(x)
    reference[0] = 5.0
    lax.fori_loop(0, 3, lambda i, _: reference.__setitem__(i, reference[i] * 2), None)
    return reference[...]


PROGRAMS = {
    "references": (jax.jit(written_in_place), V),
    "scan": (jax.value_and_grad(recurrent, (0, 1)), M, M[:3]),
    "reversed scan": (jax.value_and_grad(partial(recurrent, reverse=True)), M, M[:3]),
    "empty scan": (recurrent, M, M[:0]),
    "while": (halved_until_small, V[0] + 3),
    "vmap of while": (jax.vmap(halved_until_small), V * 4),
    "fori": (lambda x, n: lax.fori_loop(0, n, lambda i, c: c * 2 + i, x), V, 3),
    "switch": (jax.value_and_grad(lambda x, n: switched(n, x).sum()), V, 2),
    "switch past its end": (switched, 9, V),
    "remat and custom derivatives": (jax.jit(jax.value_and_grad(rematerialised)), V),
    "typed keys": (drawn, jax.random.key(1)),
    "another generator": (lambda k: jax.random.uniform(k, (3,)), jax.random.key(1, impl="rbg")),
    "raw keys": (lambda n: jax.random.bernoulli(jax.random.PRNGKey(n), 0.5, (9,)), 7),
    "convolution": (jax.value_and_grad(pooled), IMAGE),
    "linear algebra": (decomposed, POSITIVE, V),
    "fft": (lambda x: (jnp.fft.rfft(x), jnp.fft.ifft2(x * 1j)), M),
    "weak types": (lambda x, s: (x * s, s + 1, jnp.int8(3) * 2), V.astype(jnp.bfloat16), 2.5),
    "out of range": (indexed, V, np.array([1, 9, -7], "int32")),
    "sorting": (lambda x: (jnp.argsort(x), lax.top_k(x, 2), x.cumsum(1), x.argmax(0)), M),
    "passed through": (lambda x: (x, x, 1.0, V), V),
    "integer gradient": (jax.grad(lambda x, n: (x * n).sum(), (0, 1), allow_int=True), V, 2),
}
