"""find_nan on JAX functions. The line at fault is marked with a comment."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import irviz

X = np.array([1.0, 0.0, -1.0], "float32")
KEEP = np.array([True, False, True])
FIFTH_IS_ZERO = np.array([1, 2, 3, 4, 0, 5, 6], "float32")


def found(function, *args):
    results = jax.tree.leaves(function(*args))
    assert not all(np.isfinite(each).all() for each in results)
    finding = irviz.find_nan(irviz.capture(function, *args))
    assert finding.source.text.endswith("# here") and finding.source.file == __file__
    return finding


def length(x):
    squares = (x * x).sum()
    return jnp.sqrt(squares)  # here


def library_norm(x):
    y = jnp.linalg.norm(x + 1)
    return y + jnp.linalg.norm(x)  # here


@pytest.mark.parametrize("function", [length, library_norm])
@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit, jax.checkpoint])
def test_a_norms_gradient_at_zero(function, wrap):
    source = found(jax.grad(wrap(function)), X * 0).source
    assert source.phase == "gradient" and str(source).endswith("# here, in its gradient")


def test_the_gradient_through_a_where():
    def guarded_log(x):
        logs = jnp.log(x)  # here
        return jnp.where(x > 0, logs, 0).sum()

    def guarded_root(x):
        roots = jnp.sqrt(x)  # here
        return jnp.where(x > 0, roots, 0).sum()

    assert irviz.find_nan(irviz.capture(guarded_log, X)) is None
    assert found(jax.grad(guarded_log), X).source.phase == "gradient"
    finding = found(jax.grad(guarded_root), X[::2])
    assert not finding.source.phase and "its gradient reads it too" in finding.reason


def rooted(xs):
    def step(total, x):
        return total + jnp.sqrt(x), None  # here

    return lax.scan(step, 0.0, xs)[0]


def logged(xs):
    def step(total, x):
        return total + jnp.log(x), None  # here

    return lax.scan(step, 0.0, xs)[0]


@pytest.mark.parametrize(
    ("function", "phase"),
    [(logged, ""), (jax.grad(rooted), "gradient"), (jax.grad(logged), "gradient")],
)
def test_a_scans_fifth_step(function, phase):
    finding = found(function, FIFTH_IS_ZERO)
    assert (finding.trips, finding.source.phase) == ((4,), phase)


def test_blames_the_trip_that_does_the_harm_and_not_an_earlier_one():
    def function(xs):
        def step(_, x):
            return None, 1 / x  # here

        return lax.scan(step, None, xs)[1][2:].sum()

    assert found(function, np.array([1, 0, 1, 1, 0], "float32")).trips == (4,)
    assert irviz.find_nan(irviz.capture(function, np.array([1, 0, 1], "float32"))) is None


def test_says_when_too_many_trips_make_one_to_tell_them_apart():
    def function(xs):
        return lax.scan(lambda _, x: (None, 1 / x), None, xs)[1][-1]  # here

    assert found(function, np.zeros(9, "float32")).trips == (8,)
    assert "many later trips" in found(function, np.zeros(40, "float32")).reason


def test_counts_the_trips_of_a_while_inside_a_scan():
    def function(starts):
        def count_down(state):
            return state[0] - 1, state[1] + 1 / (state[0] - 2.5)  # here

        def step(_, start):
            return None, lax.while_loop(lambda state: state[0] > 0, count_down, (start, 0.0))[1]

        return lax.scan(step, None, starts)[1]

    assert found(function, np.array([4, 5.5], "float32")).trips == (1, 3)


def test_a_nan_that_chooses_a_branch_is_a_finding():
    def function(x):
        return lax.cond(jnp.sqrt(x) > 1, lambda: 1.0, lambda: 2.0)

    assert "finite, but may be wrong" in irviz.find_nan(irviz.capture(function, -4.0)).reason


def test_an_index_out_of_range_is_named_as_the_cause():
    def function(x):
        return jnp.take(x, jnp.array([0, 7]))  # here

    assert "7 is not within 0 to 2" in found(function, X).reason


def test_jax_flushes_a_subnormal_and_so_does_the_search():
    def function(x):
        tiny = jnp.exp(x)
        return jnp.log(tiny)  # here

    found(function, np.array([-95.0], "float32"))


def test_a_square_that_jax_flushes_makes_a_norm_zero():
    assert found(jax.grad(length), np.array([1e-20], "float32")).source.phase == "gradient"


def test_what_a_gradient_hoists_out_of_a_scan_is_the_gradients():
    def function(w, xs):
        def step(total, x):
            return total + jnp.sqrt(w) * x, None  # here

        return lax.scan(step, 0.0, xs)[0]

    assert found(jax.grad(function), 0.0, X + 2).source.phase == "gradient"


HARMLESS = {
    "sorted padding": lambda x: jnp.sort(jnp.where(KEEP, x, jnp.inf))[0],
    "logsumexp": lambda x: jax.nn.logsumexp(jnp.where(KEEP, x, -jnp.inf)),
    "log of a mask": lambda x: jax.nn.logsumexp(x + jnp.log(KEEP * 1.0)),
    "its own mask": lambda x: jax.nn.logsumexp(x, where=KEEP),
    "softmax": lambda x: jax.nn.softmax(x, where=KEEP) @ x,
    "log_softmax": lambda x: jax.nn.log_softmax(jnp.where(KEEP, x, -jnp.inf))[0],
    "maximum": lambda x: (x + jnp.log(KEEP * 1.0)).max(),
    "minimum": lambda x: jnp.where(KEEP, x, jnp.inf).min(),
    "logaddexp": lambda x: lax.scan(lambda c, v: (jnp.logaddexp(c, v), 0), -jnp.inf, x)[0],
    "variance": lambda x: x.var() + jax.nn.softplus(x).sum() + jnp.take(x, 1),
    "entropy": lambda x: jax.scipy.special.xlogy(KEEP * 1.0, KEEP * 2.0) @ x,
    "nan_to_num": lambda x: jnp.nan_to_num(jnp.sqrt(lax.stop_gradient(x))) @ x,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_mask_is_no_finding(name):
    function = jax.value_and_grad(HARMLESS[name])
    assert all(np.isfinite(each).all() for each in jax.jit(function)(X))
    assert irviz.find_nan(irviz.capture(function, X)) is None


def test_a_row_that_is_all_masked_is_a_finding():
    def function(x):
        masked = jnp.where(x > 5, x, -jnp.inf)
        return jax.nn.softmax(masked)  # here

    found(function, X)


def test_the_reproducer_runs_in_another_process(tmp_path):
    script = found(jax.grad(rooted), FIFTH_IS_ZERO).save(tmp_path)
    child = subprocess.run([sys.executable, script, "--here"], capture_output=True, text=True)
    assert (child.returncode, child.stdout) == (1, "1 of 1 elements are Inf\n")


def test_a_nan_that_only_fusion_makes():
    def spread(x, square):
        return jnp.sqrt(x * x - square)

    x = np.linspace(1, 2, 64, dtype="float32")
    assert not np.isnan(spread(x, x * x)).any()
    if not np.isnan(jax.jit(spread)(x, x * x)).any():
        pytest.skip("this processor does not fuse a product into a sum")
    assert "compiled whole" in irviz.find_nan(irviz.capture(spread, x, x * x)).reason
