"""What is compiled together must give each node the value that it has alone."""

import dataclasses
import tracemalloc

import jax
import ml_dtypes
import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.ir import TensorType, op
from irviz.ir.errors import RunError
from irviz.ir.operator import find_op
from irviz.runtime import limits, segment
from irviz.runtime.cuts import MAX_CHUNK, MIN_CHUNK, chunk_ends


def values_of(outputs, feed, **options):
    values = irviz.values(irviz.IRModule.from_expr(relay.Tuple(outputs)), feed, **options)
    return [values[output] for output in map(values.numbering.ids.get, outputs)]


@pytest.mark.parametrize("size", [4, 100_000])
def test_a_node_reads_the_value_that_its_operand_shows(size):
    x, big = relay.var("x", shape=(size,)), relay.const(1e10)
    outputs = [relay.log(relay.exp(x)), (x + big) - big, relay.sqrt(-x) * relay.sqrt(-x)]
    found = irviz.run(relay.Tuple(outputs), {"x": np.full(size, 100, np.float32)})
    for value, expected in zip(found, [np.inf, 0, np.nan], strict=True):
        np.testing.assert_array_equal(value, np.full(size, expected, np.float32))


def random_move(random, x, array):
    """A step that may leave its result in another order of axes, and NumPy's value for it."""
    axis, axes = int(random.integers(array.ndim)), random.permutation(array.ndim).tolist()
    pads = random.integers(0, 2, (array.ndim, 2)).tolist()
    shape = [array.shape[each] for each in axes]
    units = [each for each, size in enumerate(array.shape) if size == 1][: array.ndim - 2]
    weight = random.integers(-3, 4, shape).astype(np.float32)
    back = np.argsort(axes).tolist()
    halved = [slice(None)] * axis + [slice(0, None, 2)]
    moves = [
        (relay.transpose(x, axes), array.transpose(axes)),
        (relay.transpose(x, axes), array.transpose(axes)),
        (relay.reshape(x, shape), array.reshape(shape)),
        (relay.squeeze(x, units), array.squeeze(tuple(units))) if units else (-x, -array),
        (relay.expand_dims(x, axis), np.expand_dims(array, axis)),
        (relay.nn.relu(x), np.maximum(array, 0)),
        (x + relay.transpose(relay.const(weight), back), array + weight.transpose(back)),
        (x - relay.max(x, axis, keepdims=True), array - array.max(axis, keepdims=True)),
        (relay.concatenate([x, -x], axis), np.concatenate([array, -array], axis)),
        (relay.nn.pad(x, pads), np.pad(array, pads)),
        (relay.strided_slice(x, [0], [99], [2], axes=[axis]), array[tuple(halved)]),
    ]
    fitting = [move for move in moves if move[1].ndim <= 5 and move[1].size <= 5000]
    return fitting[random.integers(len(fitting))]


@pytest.mark.parametrize("seed", range(8))
def test_values_come_in_c_order(seed):
    random = np.random.default_rng(seed)
    start = random.integers(-9, 10, (3, 1, 4, 5)).astype(np.float32)
    steps = [(relay.var("x", shape=start.shape), start)]
    for _ in range(20):
        steps.append(random_move(random, *steps[-1]))
    outputs, expected = zip(*steps[1:], strict=True)
    for found, value in zip(values_of(list(outputs), {"x": start}), expected, strict=True):
        np.testing.assert_array_equal(found, value, strict=True)
        assert found.flags.c_contiguous
        assert not found.flags.writeable


def test_a_reshape_is_a_view_but_a_result_of_run_is_the_callers_own():
    x, data = relay.var("x", shape=(30, 40)), np.arange(1200, dtype=np.float32).reshape(30, 40)
    negative = -x
    flat = relay.reshape(negative, [-1])
    assert np.shares_memory(*values_of([negative, flat], {"x": data}))
    (result,) = irviz.run(flat, {"x": data})
    assert result.flags.writeable
    np.testing.assert_array_equal(result, -data.ravel())


@pytest.mark.parametrize("dtype", ["int4", "float4_e2m1fn"])
def test_a_packed_weight_is_compiled_with_the_rest_of_its_chunk(dtype, monkeypatch):
    monkeypatch.delattr("irviz.runtime.machine.Machine._run_alone")
    data = np.arange(600, dtype=np.float32).reshape(20, 30) % 4
    weight = relay.const(data.astype(getattr(ml_dtypes, dtype)))
    total = relay.var("x", shape=(30, 20)) + relay.cast(relay.transpose(weight), "float32")
    np.testing.assert_array_equal(irviz.run(total, {"x": data.T})[0], 2 * data.T)


def test_a_kernel_keeps_its_effects():
    seen = []

    def kernel(data):
        jax.debug.callback(seen.append, data)
        rows = jax.new_ref(data)
        rows[0] = rows[1]
        return rows[...]

    @op("test.copy_row", kernel=kernel)
    def copy_row(data: TensorType) -> TensorType:
        """The second row in the place of the first."""
        return data

    data = np.arange(6, dtype=np.float32).reshape(2, 3)
    (result,) = irviz.run(copy_row(relay.transpose(relay.var("x", shape=(2, 3)))), {"x": data})
    np.testing.assert_array_equal(result, data.T[[1, 1, 2]])
    np.testing.assert_array_equal(seen, [data.T])


def test_a_failure_leaves_the_error_that_the_caller_handles_alone():
    taken = relay.take(
        relay.var("x", shape=(2,)), relay.var("i", shape=(), dtype="int32"), 0, 0, "fast"
    )
    try:
        raise KeyError("the caller's own")
    except KeyError as own:
        with pytest.raises(RunError):
            irviz.run(taken, {"x": [0, 0], "i": 9})
        where = own.__traceback__
    assert where is not None


def test_a_constant_may_come_in_either_byte_order():
    data = np.arange(300, dtype=np.float32)
    swapped = relay.const(data.astype(data.dtype.newbyteorder()))
    assert irviz.ir.structural_equal(swapped, relay.const(data))
    np.testing.assert_array_equal(irviz.run(-swapped)[0], -data)


def test_a_long_chunk_lets_go_of_values_that_no_step_needs(monkeypatch):
    size = 2**20
    monkeypatch.setattr(segment, "_SEGMENT_BYTES", size)
    run = segment.Segment.run
    # tracemalloc sees NumPy's arrays, but not XLA's.
    monkeypatch.setattr(segment.Segment, "run", lambda *args: list(map(np.array, run(*args))))
    x = relay.var("x", shape=(size,), dtype="uint8")
    for _ in range(21):
        x = relay.bitwise_not(x)
    feed = {"x": np.zeros(size, np.uint8)}
    irviz.run(x, feed)
    tracemalloc.start()
    (result,) = irviz.run(x, feed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == 255).all()
    assert peak < 10 * size


def test_a_node_that_lacked_memory_is_tried_again(monkeypatch):
    values = irviz.values(relay.exp(relay.var("x", shape=(2,))), {"x": [0, 0]})
    with monkeypatch.context() as patch:
        patch.setattr(limits, "_BYTES_BETWEEN_LOOKS", 0)
        patch.setattr(limits, "_SECONDS_OF_TRUST", 0)
        patch.setattr(limits, "spare_memory", lambda: 0)
        with pytest.raises(RunError, match="out of memory"):
            values[0]
    np.testing.assert_array_equal(values[0], [1, 1])


@pytest.mark.parametrize("layer_size", [1, 5, 78, 128, 300])
def test_repeated_layers_are_cut_alike(layer_size):
    layer = [f"op{index}" for index in range(layer_size)]
    names = ["embed"] * 7 + layer * (3000 // layer_size) + ["head"] * 3
    ends = list(chunk_ends(names))
    chunks = [tuple(names[a:b]) for a, b in zip([0, *ends], ends, strict=False)]
    assert ends[-1] == len(names)
    assert all(0 < len(chunk) <= MAX_CHUNK for chunk in chunks)
    assert len(chunks[0]) <= MIN_CHUNK
    # One layer, or a chunk of small ones, and the two ends.
    once = 2 * layer_size if layer_size > MAX_CHUNK else max(layer_size, MIN_CHUNK + 5)
    assert sum(map(len, set(chunks))) <= once + 2 * MIN_CHUNK


@pytest.mark.parametrize(
    ("checks_floats", "dtype", "is_checked"),
    [(True, "float32", True), (False, "float32", False), (False, "int32", True)],
)
def test_an_op_may_leave_floats_unchecked(checks_floats, dtype, is_checked):
    checked = []
    negated = dataclasses.replace(
        find_op("negative"),
        name=f"negative_{checks_floats}_{dtype}",
        check=lambda data: checked.append(data.tolist()),
        checks_floats=checks_floats,
    )
    (result,) = irviz.run(negated(relay.var("x", shape=(2,), dtype=dtype)), {"x": [1, 2]})
    assert result.tolist() == [-1, -2]
    assert checked == ([[1, 2]] if is_checked else [])


def test_the_result_of_one_op_does_not_follow_its_operand():
    data = np.zeros((20, 30), np.float32)
    flat = irviz.runtime.evaluate_op(find_op("reshape"), [data], {"newshape": (600,)})
    data += 1
    np.testing.assert_array_equal(flat, np.zeros(600))
