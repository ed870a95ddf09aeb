import json

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from irviz.view.messages import BadRequestError
from irviz.view.preview import preview
from irviz.view.preview.statistics import statistics


def cells(reply):
    picture = reply.content["picture"]
    return np.frombuffer(reply.buffers[0], picture["dtype"]).reshape(picture["size"])


def view(mode, axes, start, counts):
    return {"mode": mode, "axes": axes, "start": start, "counts": counts}


def test_statistics_match_numpy_across_pieces_and_layouts():
    array = np.random.default_rng(0).normal(3, 2, (1500, 1000)).astype(np.float32).T
    array[7, 9], array[900, 2], array[901, 3], array[5, 5] = np.nan, np.inf, -np.inf, 0
    finite = array[np.isfinite(array)].astype(np.float64)
    found = statistics(array)
    assert (found.nans, found.infinities, found.zeros) == (1, 2, 1)
    assert (found.first_nan, found.first_infinity) == ((7, 9), (900, 2))
    assert array[found.least.index] == found.least.value == finite.min()
    assert array[found.greatest.index] == found.greatest.value == finite.max()
    assert (found.mean, found.deviation) == pytest.approx((finite.mean(), finite.std()))
    assert found.histogram == np.histogram(finite, len(found.histogram))[0].tolist()


def test_the_widest_float64_range_has_finite_statistics():
    found = statistics(np.array([-1.7e308, 1.7e308]))
    assert (found.mean, found.deviation) == (0, pytest.approx(1.7e308))


def test_small_integers_get_a_bar_each():
    assert statistics(np.array([4, 4, 5, 7, 7, 7])).histogram == [2, 1, 0, 3]


@pytest.mark.parametrize(
    ("array", "texts"),
    [
        (np.array(2**63 - 1), ["9223372036854775807"]),
        (np.array([2**64 - 1, 1], np.uint64), ["18446744073709551615", "1"]),
        (np.array([True, False]), ["true", "false"]),
        (np.array([0.1, np.nan], np.float32), ["0.1", "nan"]),
        (np.array([1.5, -2], ml_dtypes.bfloat16), ["1.5", "-2"]),
        (np.array([-8, 7], ml_dtypes.int4), ["-8", "7"]),
        (np.array([1 + 2j, 0], np.complex64), ["(1+2j)", "0j"]),
        (np.array(["é", b"b"], object), ["é", "b"]),
        (np.zeros((3, 0)), []),
    ],
)
def test_few_elements_are_exact(array, texts):
    content = preview(array).content
    assert content["exact"] == texts
    assert content["shape"] == list(array.shape)
    json.dumps(content, allow_nan=False)


@pytest.mark.parametrize(
    ("shape", "mode", "axes"),
    [
        ((1, 384), "line", (1,)),
        ((1, 12, 16, 16), "heatmap", (2, 3)),
        ((64, 3, 1, 1), "heatmap", (0, 1)),
        ((1, 3, 32, 32), "rgb", (1, 2, 3)),
        ((32, 32, 3), "rgb", (2, 0, 1)),
        ((8, 3, 3, 3), "heatmap", (2, 3)),
    ],
)
def test_the_first_view_suits_the_shape(shape, mode, axes):
    slicing = preview(np.zeros(shape)).content["picture"]["slicing"]
    assert (slicing["mode"], slicing["axes"]) == (mode, axes)


def test_any_axes_and_window_give_numpys_slice():
    array = np.arange(2 * 5 * 6 * 7, dtype=np.float32).reshape(2, 5, 6, 7)
    reply = preview(array, slicing=view("heatmap", [3, 1], [1, 2, 4, 3], [4, 2]))
    np.testing.assert_array_equal(cells(reply)[0], array[1, 2:4, 4, 3:7].T)
    reply = preview(array, slicing=view("tiles", [2, 1, 3], [1, 0, 0, 0], [6, 5, 7]))
    np.testing.assert_array_equal(cells(reply), array[1].transpose(1, 0, 2))


def test_a_view_of_a_tensor_that_has_shrunk_is_clamped():
    array = np.arange(12.0).reshape(2, 2, 3)
    reply = preview(array, slicing=view("heatmap", [1, 2], [9, 0, 0], [128, 128]))
    np.testing.assert_array_equal(cells(reply)[0], array[1])


@pytest.mark.parametrize(
    "slicing",
    [
        "rows",
        view("pie", [0], [0, 0], [1]),
        view("heatmap", [0, 0], [0, 0], [1, 1]),
        view("heatmap", [0, 2], [0, 0], [1, 1]),
        view("heatmap", [0, 1], [0, -1], [1, 1]),
    ],
)
def test_a_malformed_view_is_refused(slicing):
    with pytest.raises(BadRequestError):
        preview(np.zeros((2, 2)), slicing=slicing)


@given(
    shape=arrays.array_shapes(min_dims=1, max_dims=2, min_side=20, max_side=90),
    planted=st.sampled_from([np.nan, np.inf, -np.inf, 0.0, 1e4]),
    where=st.floats(0, 1, exclude_max=True),
)
def test_shrinking_keeps_a_lone_outlier(shape, planted, where):
    array = np.random.default_rng(0).normal(100, 1, shape)
    array.flat[int(where * array.size)] = planted
    shrunk = cells(preview(array, resolution=7))
    assert shrunk.size < array.size
    assert np.isclose(shrunk, planted, equal_nan=True).any()


@pytest.mark.parametrize("shape", [(16384, 16384), (3, 9000, 10000), (2**28,)])
def test_a_gigabyte_sends_under_two_megabytes(shape):
    array = np.broadcast_to(np.float64(1), shape)
    reply = preview(array, known=statistics(np.ones(1)))
    assert len(json.dumps(reply.content)) + len(reply.buffers[0]) < 2_000_000
