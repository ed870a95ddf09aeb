"""A node's program, in NumPy or compiled, against plain `jax.jit`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import irviz
from irviz import relay
from irviz.runtime.stepper import Stepper
from irviz_kernels import elementwise, program
from irviz_kernels.device import on_cpu
from irviz_kernels.program import KernelCall, Weight, abstract, program_for

SHAPE = (3, 1, 4, 5)
FLOATS, INTEGERS = ["float32", "float64"], ["int8", "int32", "int64", "uint8", "uint64"]


def checked(kernel, *operands, weights=()):
    """The kernel's result, which must be jit's to the bit, and whether NumPy computed it."""
    with on_cpu():
        shapes = tuple(abstract(each.shape, each.dtype) for each in operands)
        count = len(operands)
        call = KernelCall(jax.make_jaxpr(kernel)(*shapes), tuple(range(count)), (count,))
        made = program_for((call,), shapes, frozenset(weights), (count,))
        (found,) = made.run(list(operands), {n: Weight(operands[n]) for n in weights})
        expected = np.asarray(jax.jit(kernel)(*operands))
    np.testing.assert_array_equal(found, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))
    assert found.flags.c_contiguous
    assert not found.flags.writeable
    return found, isinstance(made, program._OnHost)


def awkward(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in FLOATS:
        return np.array([0, -0.0, 1, -2.5, 49, 1 / 3, 2.0**100, np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    return np.array(
        [0, 1, 7, 49, limits.min, limits.max, limits.max // 3, -1 if limits.min else 2], dtype
    )


def stacked(*kernels):
    return lambda x, y: jnp.stack([kernel(x, y) for kernel in kernels])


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
        lambda x, y: jnp.flip(x, axis) + lax.broadcasted_iota(np.int64, shape, axis),
        lambda x, y: jnp.take(x, y.reshape(-1)[:2], axis, mode="clip"),
        lambda x, y: jnp.broadcast_to(lax.slice_in_dim(x, 0, 1, 1, axis), shape),
    ]
    return kernels[random.integers(len(kernels) if np.prod(shape) < 500 else 9)]


@pytest.mark.parametrize("seed", range(6))
def test_elements_move_as_they_do_under_jit(seed):
    random = np.random.default_rng(seed)
    x, engines = random.integers(-9, 10, SHAPE), set()
    for step in range(16):
        y = random.integers(-9, 10, x.size)
        x, is_on_host = checked(random_kernel(random, x.shape), x, y, weights=[0][: step % 2])
        engines.add(is_on_host)
    assert True in engines


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "bool"])
def test_numpy_computes_the_bits_that_xla_does(dtype):
    def alone(*functions):
        return [lambda x, y, function=function: function(x) for function in functions]

    groups = [[lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge]]
    if dtype != "bool":
        groups.append([lax.add, lax.sub, lax.mul, *alone(jnp.negative, jnp.abs, lax.square)])
    if dtype in FLOATS:
        groups.append([elementwise.divide, *alone(lax.sqrt, lax.floor, lax.ceil, elementwise.relu)])
        groups.append(alone(lax.is_finite))
        groups.append(alone(lambda x: elementwise.power(x, jnp.asarray(np.array(2, dtype)))))
    else:
        groups.append([lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor, lax.max, lax.min])
        groups.append(alone(lax.bitwise_not) + [lax.rem] * (dtype != "bool"))
    groups.append(
        [lambda x, y: jnp.where(x < y, x, y), lambda x, y: jnp.where(x[0] > 0, y.T, x[1, 1])]
    )
    targets = [*FLOATS, "bool"] + INTEGERS * (dtype not in FLOATS)
    groups += [alone(lambda x, target=target: x.astype(target)) for target in targets]
    for group in groups:
        _, is_on_host = checked(stacked(*group), *np.meshgrid(awkward(dtype), awkward(dtype)))
        assert is_on_host


@pytest.mark.parametrize(
    ("kernel", "size"),
    [
        (jnp.exp, 4),
        (jnp.sum, 4),
        (lambda x: x.astype(np.int8), 4),
        (lambda x: jnp.where(x > 1, x, -x), 2**20),
    ],
)
def test_what_numpy_would_compute_otherwise_or_slowly_is_compiled(kernel, size):
    assert not checked(kernel, np.arange(size, dtype=np.float32) * 100)[1]


def test_a_number_for_each_long_row_gives_the_bits_that_xla_does():
    random = np.random.default_rng(0)
    data, numbers = (random.standard_normal(s, np.float32) for s in [(2, 3, 30, 31), (3, 1, 1)])
    assert checked(lambda x, y: elementwise.divide(x - y, y), data, numbers)[1]


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [
        (lambda x: x * x * x * x / (x - x), "float32"),
        (lambda x: (x * x * x * x).astype(np.float32), "float64"),
        (lambda x: lax.rem(x, x - x), "int64"),
    ],
)
def test_numpy_s_settings_neither_count_nor_change(kernel, dtype):
    with np.errstate(all="raise"):
        settings = np.geterr(), np.getbufsize()
        assert checked(kernel, np.array([0, 1e18], dtype))[1]
        assert (np.geterr(), np.getbufsize()) == settings


def test_numpy_writes_only_over_what_nothing_else_reads():
    def kernel(x):
        twice, shown = x + x, x - 1
        return ((twice * 3 - x) * twice + (shown.T * 2).T + x.reshape(3, 3) * 5) * shown

    data = np.arange(9).reshape(3, 3)
    assert checked(kernel, data)[1]
    np.testing.assert_array_equal(data.ravel(), range(9))


def test_a_weight_may_be_read_in_two_orders():
    weight = np.arange(9).reshape(3, 3)
    assert not checked(lambda w: w.T @ w, weight, weights=[0])[1]


def test_rows_are_taken_from_a_table_that_is_not_aligned():
    table = np.ndarray((50, 3), np.float32, np.zeros(601, np.uint8), 1)
    table[...] = np.arange(150).reshape(50, 3)
    assert checked(lambda t, at: jnp.take(t, at, 0, mode="clip"), table, np.array([7, -1, 50]))[1]


def test_like_nodes_share_a_program_in_any_graph_and_alone(monkeypatch):
    def layers(*scales):
        x = relay.var("x", shape=(7, 131))
        for scale in scales:
            x = relay.power(relay.nn.softmax(x * relay.const(scale)), relay.const(3.0))
        return irviz.IRModule.from_expr(x)

    data = np.random.default_rng(0).standard_normal((7, 131), np.float32)
    irviz.run(layers(1.25), {"x": data})
    monkeypatch.delattr(program._Compiled, "_trace")
    mod = layers(7.0, 11.0)
    (whole,) = irviz.run(mod, {"x": data})
    stepper, found = Stepper(mod), {mod["main"].params[0]: data}
    for node in stepper.order:
        if node not in found:
            found[node] = stepper.compute(node, [found[each] for each in stepper.operands(node)])
    np.testing.assert_array_equal(found[stepper.result], whole, strict=True)


def test_code_that_was_dropped_is_compiled_again(monkeypatch):
    monkeypatch.setattr(program, "_KEPT_PROGRAMS", 1)
    monkeypatch.setattr(program, "_with_code", type(program._with_code)())
    data = np.linspace(0, 1, 137, dtype=np.float32)
    mod = irviz.IRModule.from_expr(relay.sin(relay.cos(relay.var("x", shape=(137,)))))
    first, second = (irviz.run(mod, {"x": data})[0] for _ in range(2))
    np.testing.assert_allclose(first, np.sin(np.cos(data)), rtol=1e-6)
    np.testing.assert_array_equal(second, first)


def test_what_was_compiled_ahead_needs_no_planning(monkeypatch):
    x = relay.var("x", shape=(relay.Any(), 139))
    for _ in range(100):
        x = relay.reshape(relay.tanh(x), relay.shape_of(x))
    mod, data = irviz.IRModule.from_expr(x), np.ones((3, 139), np.float32)
    values = irviz.values(mod, {"x": data})
    with monkeypatch.context() as patch:
        patch.delattr("irviz.runtime.segment.Segment.run")
        values.compile_ahead()
    monkeypatch.delattr("irviz.runtime.jit._build")
    for _ in range(100):
        data = np.tanh(data)
    np.testing.assert_allclose(values.compute(mod["main"].body), data, rtol=1e-4)


def test_compiling_ahead_leaves_out_what_depends_on_data():
    x = relay.var("x", shape=(5,))
    values = irviz.values(relay.sum(relay.argwhere(relay.exp(x) > x * x)), {"x": [-2, 0, 1, -3, 2]})
    values.compile_ahead()
    assert values.compute(values.module["main"].body) == 1 + 2 + 4
