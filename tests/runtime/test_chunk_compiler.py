"""The chunk compiler against plain `jax.jit`, on random graphs of kernels."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from irviz_kernels.device import on_cpu
from irviz_kernels.program import KernelCall, Program, Weight

SHAPE, STEPS = (3, 1, 4, 5), 16


def random_kernel(random, shape):
    """A kernel of a tensor of `shape` and another of its size. Integers keep it exact."""
    rank = len(shape)
    axis, axes = int(random.integers(rank)), random.permutation(rank).tolist()
    pads = list(map(tuple, random.integers(0, 2, (rank, 3)).tolist()))
    window = [min(size, int(random.integers(1, 3))) for size in shape]
    table = random.integers(-3, 4, shape)
    kernels = [
        lambda x, y: x.transpose(axes),
        lambda x, y: jax.jit(lambda z: -z.transpose(axes))(x),
        lambda x, y: x.transpose(axes) - y.reshape(x.transpose(axes).shape),
        lambda x, y: x.reshape([shape[each] for each in axes]),
        lambda x, y: lax.reshape(x, shape, axes),
        lambda x, y: jnp.expand_dims(x, axis) if rank < 5 else x.sum(axis),
        lambda x, y: x.squeeze(shape.index(1)) if 1 in shape and rank > 2 else jnp.abs(x),
        lambda x, y: jnp.where(x > 0, x, y.reshape(shape) * table),
        lambda x, y: x - x.max(axis, keepdims=True),
        lambda x, y: jnp.concatenate([x, y.reshape(shape)], axis),
        lambda x, y: lax.pad(x, np.int64(7), pads),
        lambda x, y: lax.slice_in_dim(x, shape[axis] // 3, None, 2, axis),
        lambda x, y: lax.reduce_window(x, np.int64(0), lax.add, window, window, "SAME"),
        lambda x, y: jnp.cumsum(x, axis),
    ]
    return kernels[random.integers(len(kernels) if np.prod(shape) < 500 else 9)]


@pytest.mark.parametrize("seed", range(12))
def test_a_program_computes_what_jit_does(seed):
    random = np.random.default_rng(seed)
    inputs = [random.integers(-9, 10, SHAPE) for _ in range(2)]
    types, steps, calls = [jax.ShapeDtypeStruct(SHAPE, np.int64)] * 2, [], []
    with on_cpu():
        for result in range(2, 2 + STEPS):
            first = int(random.integers(max(0, result - 2), result))
            partners = [n for n, other in enumerate(types) if other.size == types[first].size]
            operands = [first, int(random.choice(partners))]
            kernel = random_kernel(random, types[first].shape)
            traced, type_ = jax.make_jaxpr(kernel, return_shape=True)(*[types[n] for n in operands])
            types.append(type_)
            steps.append((kernel, operands))
            calls.append(KernelCall(traced, operands, [result]))

        def whole(*values):
            for kernel, operands in steps:
                values += (kernel(*[values[n] for n in operands]),)
            return values

        expected = jax.jit(whole)(*inputs)
        wanted = sorted(random.choice(range(2, 2 + STEPS), 10, replace=False).tolist())
        registers, weights = inputs + [None] * STEPS, {1: Weight(inputs[1])}
        Program(calls, dict(enumerate(inputs)), weights, wanted).run(registers, weights)
    for register in wanted:
        np.testing.assert_array_equal(registers[register], expected[register], strict=True)
        assert registers[register].flags.c_contiguous
