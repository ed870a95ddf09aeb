"""Where JAX's defaults differ from an op's meaning: dtypes, division, indices, empty tensors."""

from functools import partial

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.ir import Constant
from irviz.ir.errors import RunError, TypeInferenceError
from tests.dialects.relay.running import assert_close, run, sample

assert_same = partial(np.testing.assert_array_equal, strict=True)

KEEPING_DTYPE = {
    "abs": (relay.abs, np.abs),
    "relu": (relay.nn.relu, lambda x: np.maximum(x, 0)),
    "floor": (relay.floor, np.floor),
    "clip": (lambda x: relay.clip(x, -np.inf, 2), lambda x: np.minimum(x, 2)),
    "sum": (lambda x: relay.sum(x, 1), lambda x: x.sum(1)),
    "max": (relay.max, np.max),
    "min": (relay.min, np.min),
    "cumsum": (lambda x: relay.cumsum(x, 1), lambda x: x.cumsum(1)),
    "dense": (lambda x: relay.nn.dense(x, x), lambda x: x @ x.T),
    "pool": (
        lambda x: relay.nn.max_pool1d(relay.expand_dims(x, 0), 3),
        lambda x: x.max(1)[None, :, None],
    ),
    "conv": (
        lambda x: relay.nn.conv1d(*[relay.expand_dims(x, 1)] * 2),
        lambda x: (x @ x.T)[..., None],
    ),
}


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64", "int8", "uint16", "uint64"])
def test_result_keeps_the_dtype(dtype):
    data = sample(2, 3, dtype=dtype)
    for name, (builder, reference) in KEEPING_DTYPE.items():
        result, expected = run(builder, data), reference(data.astype("float64"))
        assert result.dtype == data.dtype, name
        np.testing.assert_allclose(result.astype("float64"), expected, 2e-2, err_msg=name)


def test_float16_is_summed_in_float32():
    assert run(relay.mean, np.full(5000, 100, "float16")) == 100


def test_log_softmax_is_exact_for_a_dominant_class():
    data = np.array([[0, -18, -18], [2, 2, -np.inf]])
    expected = data - np.log(np.exp(data).sum(1, keepdims=True))
    np.testing.assert_allclose(run(relay.nn.log_softmax, data.astype("float32")), expected, 1e-5)


@pytest.mark.parametrize(
    ("builder", "reference"),
    [
        (lambda x: relay.max(x, 1), lambda x: x.max(1)),
        (lambda x: relay.min(x, 0), lambda x: x.min(0)),
        (lambda x: relay.sum(relay.nn.relu(x), 1), lambda x: x.clip(0).sum(1)),
        (lambda x: relay.sum(relay.clip(x, 0, 1), 1), lambda x: x.clip(0, 1).sum(1)),
        (lambda x: relay.sum(relay.minimum(x, -x), 1), lambda x: np.minimum(x, -x).sum(1)),
        (lambda x: relay.nn.log_softmax(x), lambda x: x - np.log(np.exp(x).sum(1))[:, None]),
    ],
)
def test_nan_is_not_lost_in_a_large_reduction(builder, reference):
    data = sample(512, 512)
    data[3, 77] = np.nan
    assert_close(run(builder, data), reference(data))


def test_int64_keeps_every_bit():
    large = np.array([2**62 + 3, -(2**62) - 3])
    assert run(relay.divide, large, np.array(2)).tolist() == [2**61 + 1, -(2**61) - 1]
    assert run(relay.clip, large, a_min=-np.inf, a_max=np.inf).tolist() == large.tolist()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("divide", [3, -3, -3, 3]),
        ("floor_divide", [3, -4, -4, 3]),
        ("mod", [1, -1, 1, -1]),
        ("floor_mod", [1, 1, -1, -1]),
    ],
)
def test_integer_division(name, expected):
    builder, dividends = getattr(relay, name), np.array([7, -7, 7, -7])
    assert run(builder, dividends, np.array([2, 2, -2, -2])).tolist() == expected
    with pytest.raises(RunError, match="divided by zero"):
        run(builder, dividends, np.array(0))
    with pytest.raises(RunError, match="divided by zero"):
        irviz.run(builder(relay.const([4]), relay.const([0])))


def test_division_by_a_scalar_is_not_a_product_with_its_reciprocal():
    data, divisor = np.arange(1000, dtype="float32"), np.array(41, "float32")
    assert_same(run(relay.divide, data, divisor), data / divisor)
    assert_same(run(lambda x: x / relay.const(divisor), data), data / divisor)


def test_negative_power_of_an_integer_rounds_toward_zero():
    result = run(relay.power, np.array([2, 2, -1, 1]), np.array([3, -1, -3, -2]))
    assert result.tolist() == [8, 0, -1, 1]


def test_an_integer_power_wraps_around_like_a_product():
    bases, exponents = np.array([2, 3, -5, 0]), np.array([64, 65, 1000, 128])
    assert_same(run(relay.power, bases, exponents), bases**exponents)


def fed_and_stored(builder, *arrays):
    """The result from the kernel, then from the rule for known elements or XLA's own folding."""
    return run(builder, *arrays), run(lambda: builder(*map(Constant, arrays)))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_the_lowest_integer_divided_by_minus_one_wraps_around(dtype):
    lowest, minus_one = np.array([np.iinfo(dtype).min], dtype), np.array([-1], dtype)
    for name in ("divide", "floor_divide", "mod", "floor_mod"):
        for result in fed_and_stored(getattr(relay, name), lowest, minus_one):
            assert_same(result, lowest * ("divide" in name))
        # Too many elements for the rule, so XLA folds them.
        many = relay.full(Constant(lowest.reshape(())), (200,), dtype)
        (result,) = irviz.run(getattr(relay, name)(many, Constant(minus_one)))
        assert_same(result, lowest.repeat(200) * ("divide" in name))


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint32"])
def test_a_shift_out_of_range_leaves_only_the_sign(dtype):
    width = np.iinfo(dtype).bits
    data, bits = (
        np.array([-5, 5, -5, 5]).astype(dtype),
        np.array([width, 100, -1, -1]).astype(dtype),
    )
    for name in ("left_shift", "right_shift"):
        for result in fed_and_stored(getattr(relay, name), data, bits):
            assert_same(result, getattr(np, name)(data, bits))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "uint64"])
def test_a_float_out_of_range_is_cast_to_the_nearest_limit(dtype):
    limits = np.iinfo(dtype)
    for number, expected in ((np.inf, limits.max), (-1e30, limits.min), (np.nan, 0), (2.9, 2)):
        for result in fed_and_stored(partial(relay.cast, dtype=dtype), np.array(number, "f")):
            assert_same(result, np.array(expected, dtype))


@pytest.mark.parametrize("builder", [relay.floor_divide, relay.power])
def test_truth_values_are_not_numbers(builder):
    with pytest.raises(RunError, match="takes numbers, not bool"):
        run(builder, np.array(True), np.array(True))


def test_float16_keeps_its_subnormals():
    tiny = np.array([6e-8, -3e-6], "float16")
    assert_same(run(relay.add, tiny, tiny), tiny + tiny)


def test_the_mean_of_no_integers_is_an_error():
    with pytest.raises(TypeInferenceError, match=r"axis 0 of .* is empty"):
        run(relay.mean, np.zeros((0, 2), "int32"))


@pytest.mark.parametrize("mode", ["clip", "wrap"])
def test_take_with_a_huge_unsigned_index(mode):
    for index in (2**64 - 2, 2**63):
        expected = 2 if mode == "clip" else index % 3
        assert run(relay.take, np.arange(3), np.array(index, "uint64"), mode=mode) == expected


def test_the_last_write_wins_in_a_large_scatter():
    updates = np.arange(200_000, dtype="float32")
    indices = np.arange(200_000) % 4
    assert_same(run(relay.scatter_elements, updates[:4], indices, updates), updates[-4:])


INDEXING = {
    "take": lambda x, k: relay.take(x, k, axis=0, mode="fast"),
    "gather": lambda x, k: relay.gather(x, 0, k),
    "gather_nd": lambda x, k: relay.gather_nd(x, relay.expand_dims(k, 0)),
    "scatter_elements": lambda x, k: relay.scatter_elements(x, k, k),
    "scatter_nd": lambda x, k: relay.scatter_nd(x, relay.expand_dims(k, 0), k),
}


@pytest.mark.parametrize("name", INDEXING)
def test_index_counts_from_the_end_and_must_be_in_range(name):
    data = np.array([10, 20, 30])
    expected = [0, 20, -1] if name.startswith("scatter") else [30, 10]
    assert run(INDEXING[name], data, np.array([-1, 0])).tolist() == expected
    for index in (3, -4):
        with pytest.raises(RunError, match=f"index {index} is out of range for axis 0.* is 3"):
            run(INDEXING[name], data, np.array([0, index]))


def test_narrow_indices_reach_into_a_long_axis():
    assert run(INDEXING["take"], np.arange(300), np.array([-1, 5], "int8")).tolist() == [299, 5]


def test_take_with_batch_dimensions():
    data, indices = sample(2, 3, 4, 2), np.array([[[3, 0]], [[1, 1]]])
    expected = np.stack([np.take(*pair, axis=1) for pair in zip(data, indices, strict=True)])
    assert_same(run(relay.take, data, indices, axis=2, batch_dims=1), expected)


def test_scatter_mean_halves_at_each_update():
    data, updates = np.array([8.0, 1.0]), np.array([4.0, 2.0])
    result = run(relay.scatter_elements, data, np.array([0, 0]), updates, reduction="mean")
    assert result.tolist() == [((8 + 4) / 2 + 2) / 2, 1]


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_equal_elements_keep_their_order_when_descending(dtype):
    data = np.array([1, 3, 0, 3, 1], dtype)
    assert run(relay.argsort, data, is_ascend=False).tolist() == [1, 3, 0, 4, 2]
    assert run(relay.topk, data, k=3, ret_type="indices").tolist() == [1, 3, 0]


@pytest.mark.parametrize(
    ("builder", "reference"),
    [
        (lambda x: relay.sum(x, 0), lambda x: x.sum(0)),
        (lambda x: relay.max(x, 0), lambda x: x.max(0, initial=-np.inf)),
        (lambda x: relay.cumsum(x, 0, exclusive=True), lambda x: x),
        (lambda x: relay.nn.softmax(x, 0), lambda x: x),
        (lambda x: relay.nn.matmul(x, x, transpose_a=True), lambda x: x.T @ x),
        (lambda x: relay.reshape(x, (-1, 100)), lambda x: x.reshape(0, 100)),
        (lambda x: relay.take(x, relay.const([1]), 1), lambda x: x[:, [1]]),
        (lambda x: relay.strided_slice(x, [-1], [-(2**63)], [-1]), lambda x: x),
        (lambda x: relay.nn.pad(x, [(1, 0), (0, 0)]), lambda x: np.pad(x, [(1, 0), (0, 0)])),
    ],
)
def test_empty_tensor(builder, reference):
    data = np.zeros((0, 200), "float32")
    assert_same(run(builder, data), reference(data))


@pytest.mark.parametrize("shapes", [((3,), (3,)), ((3,), (2, 3, 4)), ((2, 1, 4, 3), (5, 3, 2))])
def test_matmul_is_numpys(shapes):
    left, right = (sample(*shape, dtype="int32") for shape in shapes)
    assert_same(run(relay.nn.matmul, left, right), left @ right)


def test_mean_and_spread_over_all_but_an_axis():
    data = sample(2, 3, 4)
    mean = run(lambda x: relay.mean_std(x, 1, exclude=True)[0], data)
    spread = run(lambda x: relay.mean_std(x, 1, exclude=True)[1], data)
    np.testing.assert_allclose([mean, spread], [data.mean((0, 2)), data.std((0, 2))], 1e-5)
