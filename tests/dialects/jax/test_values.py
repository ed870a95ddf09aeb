"""A capture computes what JAX does, and has JAX's types."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import irviz
from irviz.runtime.value import type_of
from tests.support.jax_programs import PROGRAMS, M, V, recurrent


def as_array(value):
    if jax.dtypes.issubdtype(getattr(value, "dtype", float), jax.dtypes.prng_key):
        return np.asarray(jax.random.key_data(value))
    return np.zeros(value.shape, bool) if value.dtype == jax.dtypes.float0 else np.asarray(value)


def assert_as_in_jax(module, function, *args):
    expected = list(map(as_array, jax.tree.leaves(jax.jit(function)(*args))))
    actual = irviz.run(module)
    assert list(map(type_of, actual)) == list(map(type_of, expected))
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours.astype(complex), theirs.astype(complex), 2e-5, 2e-6)


@pytest.mark.parametrize("name", PROGRAMS)
def test_gives_what_jax_gives_and_so_does_its_file(name, tmp_path):
    module = irviz.capture(*PROGRAMS[name])
    irviz.verify(module)
    assert_as_in_jax(module, *PROGRAMS[name])
    irviz.save(module, tmp_path / "saved.relay")
    inputs = irviz.values(module).inputs
    np.testing.assert_equal(
        irviz.run(irviz.load(tmp_path / "saved.relay"), inputs), irviz.run(module)
    )


@pytest.mark.parametrize("is_x64", [False, True])
def test_follows_the_x64_setting_of_the_capture(is_x64):
    def function(x, seed):
        return x.sum() + 1e-10, jnp.arange(2), jax.random.uniform(jax.random.key(seed))

    with jax.enable_x64(is_x64):
        module = irviz.capture(function, V.astype("float64"), 5)
        assert_as_in_jax(module, function, V.astype("float64"), 5)
    assert irviz.run(module)[0].dtype == ("float64" if is_x64 else "float32")


def test_draws_by_the_setting_of_the_capture():
    key = jax.random.key(1)
    with jax.threefry_partitionable(False):
        module, expected = irviz.capture(jax.random.bits, key), jax.random.bits(key)
    assert irviz.run(module)[0] == expected != jax.random.bits(key)


@pytest.mark.parametrize("size", [1, 100_000])
def test_takes_a_subnormal_for_zero_where_jax_does(size):
    def function(x):
        return x * x, x / 1e5, jnp.sqrt(x), x > 0, jnp.floor(-x), x.astype(bool), abs(x), x[::-1]

    x = np.tile(np.array([1e-20, 1e-39, 3e-38, 1], "float32"), size)
    for ours, theirs in zip(
        irviz.run(irviz.capture(function, x)), function(jnp.asarray(x)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, 1e-6, 0)


def test_runs_on_other_inputs():
    module = irviz.capture(recurrent, M, M[:3])
    np.testing.assert_allclose(irviz.run(module, {"xs": M[1:]})[0], recurrent(M, M[1:]), 1e-5)
