"""Builders for Relay's ops, with TVM's names and signatures."""

# ruff: noqa: I001
from irviz.ir.out_of_scope import missing_names
from irviz.relay.op import annotation as annotation, image as image, nn as nn, op as op
from irviz.relay.op.creation import (
    arange, full, full_like, ndarray_size, one_hot, ones, shape_of, trilu, zeros,
)  # fmt: skip
from irviz.relay.op.indexing import (
    argsort, argwhere, gather, gather_nd, scatter_elements, scatter_nd, sort, sparse_to_dense, take,
    topk,
)  # fmt: skip
from irviz.relay.op.op import get as get
from irviz.relay.op.reduce import (
    all, any, argmax, argmin, cumprod, cumsum, logsumexp, max, mean, mean_std, mean_variance, min,
    prod, std, sum, variance,
)  # fmt: skip
from irviz.relay.op.tensor import (
    abs, acos, acosh, add, asin, asinh, atan, atanh, bitwise_and, bitwise_not, bitwise_or,
    bitwise_xor, cast, cast_like, ceil, clip, copy, cos, cosh, divide, equal, erf, exp, floor,
    floor_divide, floor_mod, greater, greater_equal, isfinite, isinf, isnan, left_shift, less,
    less_equal, log, log10, log2, logical_and, logical_not, logical_or, logical_xor, maximum,
    minimum, mod, multiply, negative, not_equal, ones_like, power, right_shift, round, rsqrt,
    sigmoid, sign, sin, sinh, sqrt, subtract, tan, tanh, trunc, trunc_divide, trunc_mod, where,
    zeros_like,
)  # fmt: skip
from irviz.relay.op.transform import (
    broadcast_to, broadcast_to_like, concatenate, einsum, expand_dims, layout_transform, repeat,
    reshape, reshape_like, reverse, reverse_reshape, slice_like, split, squeeze, stack,
    strided_slice, tile, transpose,
)  # fmt: skip

__all__ = [
    "abs", "acos", "acosh", "add", "all", "any", "arange", "argmax", "argmin", "argsort",
    "argwhere", "asin", "asinh", "atan", "atanh", "bitwise_and", "bitwise_not", "bitwise_or",
    "bitwise_xor", "broadcast_to", "broadcast_to_like", "cast", "cast_like", "ceil", "clip",
    "concatenate", "copy", "cos", "cosh", "cumprod", "cumsum", "divide", "einsum", "equal", "erf",
    "exp", "expand_dims", "floor", "floor_divide", "floor_mod", "full", "full_like", "gather",
    "gather_nd", "greater", "greater_equal", "isfinite", "isinf", "isnan", "layout_transform",
    "left_shift", "less", "less_equal", "log", "log2", "log10", "logical_and", "logical_not",
    "logical_or", "logical_xor", "logsumexp", "max", "maximum", "mean", "mean_std", "mean_variance",
    "min", "minimum", "mod", "multiply", "ndarray_size", "negative", "not_equal", "one_hot", "ones",
    "ones_like", "power", "prod", "repeat", "reshape", "reshape_like", "reverse", "reverse_reshape",
    "right_shift", "round", "rsqrt", "scatter_elements", "scatter_nd", "shape_of", "sigmoid",
    "sign", "sin", "sinh", "slice_like", "sort", "sparse_to_dense", "split", "sqrt", "squeeze",
    "stack", "std", "strided_slice", "subtract", "sum", "take", "tan", "tanh", "tile", "topk",
    "transpose", "trilu", "trunc", "trunc_divide", "trunc_mod", "variance", "where", "zeros",
    "zeros_like",
]  # fmt: skip
__getattr__ = missing_names(__name__)
