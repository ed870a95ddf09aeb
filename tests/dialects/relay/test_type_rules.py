"""Type rules on symbolic dimensions, backwards, and on calls that they must refuse."""

import re

import pytest

from irviz import IRVizError, relay
from irviz.analysis.inference import fact_of, infer
from irviz.ir import ANY, dims, symbol
from irviz.relay import nn

N, M = symbol("n"), symbol("m")


def x(*shape, dtype="float32"):
    return relay.var("x", shape=shape, dtype=dtype)


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (relay.reshape(x(N, M, 384), (0, 0, -1, 32)), (N, M, 12, 32)),
        (relay.reshape(x(N, M, 384), (-1, 384)), (N * M, 384)),
        (relay.reshape(x(N, 6), (-4, -1, 1, -2)), (N, 1, 6)),
        (relay.concatenate([x(N, 2), x(M, 2)], 0), (N + M, 2)),
        (relay.strided_slice(x(N, 4), [0], [512]), (dims.minimum(N, 512), 4)),
        (relay.strided_slice(x(N, 4), [0], [2**63 - 1]), (N, 4)),
        (relay.strided_slice(x(N), [-1], [-(2**63)], [-1]), (N,)),
        (relay.tile(x(N, ANY), (2, 2)), (2 * N, ANY)),
        (nn.conv1d(x(N, 2, M), x(4, 2, 3), padding=1), (N, 4, M)),
        (nn.conv1d_transpose(x(N, 2, M), x(2, 4, 4), strides=2, padding=1), (N, 4, 2 * M)),
        (nn.max_pool1d(x(N, 2, 2 * M), 2, 2), (N, 2, M)),
        (nn.upsampling(x(1, 2, N, M), 2, 1.5), (1, 2, 2 * N, ANY)),
        (nn.matmul(x(N, 12, M, 32), x(N, 12, 32, M)), (N, 12, M, M)),
        (relay.einsum([x(N, M, 3), x(3, 5)], "...i,ij"), (N, M, 5)),
        (relay.layout_transform(x(N, 6, 2, 2), "NCHW", "NCHW4c"), (N, 2, 2, 2, 4)),
    ],
    ids=lambda value: value.op.name if isinstance(value, relay.Call) else "",
)
def test_symbolic_shape(call, shape):
    assert fact_of(call).type.shape == shape


@pytest.mark.parametrize(
    ("builder", "data", "attrs", "shape"),
    [
        (nn.conv1d, (N, 4, 9), {"channels": 6, "kernel_size": 3, "groups": 2}, (6, 2, 3)),
        (nn.conv3d, (1, 2, 4, 4, 4), {"channels": 3, "kernel_size": (1, 2, 3)}, (3, 2, 1, 2, 3)),
        (nn.conv1d_transpose, (1, 4, 9), {"channels": 6, "kernel_size": 3, "groups": 2}, (4, 3, 3)),
        (nn.matmul, (N, 4), {"units": 5}, (4, 5)),
        (nn.dense, (N, 2, 4), {"units": 5}, (5, 4)),
        (nn.bias_add, (N, 2, 4), {"axis": -1}, (4,)),
    ],
)
def test_weight_type_is_inferred(builder, data, attrs, shape):
    weight = relay.var("weight")
    inference = infer(builder(x(*data, dtype="float16"), weight, **attrs))
    inference.check()
    assert inference.type(weight) == relay.TensorType(shape, "float16")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: relay.exp(relay.Tuple([x(2)])), "must be a tensor"),
        (lambda: nn.dense(x(2, 3), x(4, 5)), "inner sizes"),
        (lambda: relay.bitwise_and(x(2), x(2)), "works on integers"),
        (lambda: relay.reshape(x(2, 3), (4, -1)), "no size for the -1"),
        (lambda: relay.reshape(x(6), (0, 0)), "copies more dimensions"),
        (lambda: relay.reshape(x(6), (x(), 2)), "one expression for all"),
        (lambda: relay.squeeze(x(N, 1)), "name the axes"),
        (lambda: relay.broadcast_to(x(3), (2, 1)), "does not broadcast to (2, 1)"),
        (lambda: relay.split(x(5), 2).astuple(), "does not divide into 2"),
        (lambda: relay.split(x(5), [3, 1]).astuple(), "must rise"),
        (lambda: relay.strided_slice(x(5), [0], [2], [0]), "stride cannot be zero"),
        (lambda: relay.slice_like(x(2), x(3)), "is longer than"),
        (lambda: relay.topk(x(3), 4).astuple(), "k is 4"),
        (lambda: relay.arange(0, 3, 0), "step cannot be zero"),
        (lambda: relay.einsum([x(2, 3)], "i->i"), "does not fit"),
        (lambda: relay.einsum([x(2, 3), x(4)], "ij,j"), "3 and 4"),
        (lambda: relay.scatter_nd(x(3), x(1, 2, dtype="int32"), x(3)), "updates must be"),
        (lambda: nn.max_pool2d(x(1, 1, 2, 2), 5), "does not fit"),
        (lambda: nn.max_pool2d(x(1, 1, 2, 2), layout="NCHX"), "does not have the axes"),
        (lambda: nn.conv2d(x(1, 3, 4, 4), x(4, 1, 1, 1), groups=2), "into 2 groups"),
        (lambda: nn.conv2d(x(1, 1, 4, 4), x(1, 1, 1, 1), strides=0), "at least 1"),
        (lambda: nn.pad(x(2), [(1, 1)], pad_mode="mirror"), "'constant', 'edge', 'reflect'"),
        (lambda: relay.reshape(x(6), x(N, dtype="int64")), "vector of known length"),
    ],
)
def test_refusal_gives_the_rule(build, message):
    with pytest.raises(IRVizError, match=re.escape(message)):
        fact_of(build())
