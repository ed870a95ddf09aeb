"""The convolutions that are computed as matrix products, against XLA's own."""

from functools import partial

import jax
import numpy as np
import pytest

from irviz_kernels.convolution import convolve
from irviz_kernels.device import on_cpu


@pytest.mark.parametrize(
    ("data", "window", "strides", "pads", "dilation"),
    [
        ((2, 3, 9), (3,), (2,), [(1, 2)], (2,)),
        ((2, 3, 7, 5), (3, 2), (2, 1), [(-1, 1), (0, 1)], (1, 3)),
        ((1, 2, 3, 4, 3), (2, 3, 1), (1, 2, 2), [(0, 0), (1, 0), (0, 0)], (1, 1, 1)),
        ((1, 3, 7, 5), (1, 1), (2, 3), [(0, 0), (0, 0)], (1, 1)),
        ((1, 3, 4), (1,), (1,), [(0, 1)], (1,)),
    ],
)
def test_few_places_or_one_tap(data, window, strides, pads, dilation):
    random = np.random.default_rng(0)
    data = random.integers(-4, 5, data).astype(np.float32)
    weight = random.integers(-4, 5, (96, data.shape[1], *window)).astype(np.float32)
    with on_cpu():
        ours = jax.jit(partial(convolve, strides=strides, pads=pads, dilation=dilation))
        expected = jax.lax.conv_general_dilated(data, weight, strides, pads, rhs_dilation=dilation)
        assert "conv_general" not in str(jax.make_jaxpr(ours)(data, weight))
        np.testing.assert_array_equal(ours(data, weight), expected, strict=True)
