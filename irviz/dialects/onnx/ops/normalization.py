"""Normalisations."""

from functools import partial

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.building import (
    along,
    cast,
    like,
    require_broadcast_into,
    type_of,
    widened,
)
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.ir import Expr, Family, Operand, TupleGetItem

_normalization = partial(decomposition, family=Family.NORMALIZATION)
function_body("RMSNormalization", family=Family.NORMALIZATION)
function_body("ai.onnx.ml.Normalizer", family=Family.NORMALIZATION)
# onnx's own inference refuses the version of opset 18, which is deprecated.
function_body("GroupNormalization", rule=lambda x: x.type, family=Family.NORMALIZATION)


@_normalization(
    "BatchNormalization",
    ignored=("is_test",),
    limits="the training outputs before opset 14",
    flops=lambda x: 2 * x.size,
)
def batch_normalization(
    x: Operand,
    scale: Operand,
    bias: Operand,
    mean: Operand,
    variance: Operand,
    *,
    epsilon: float,
    momentum: float,
    spatial: int = 1,
    training_mode: int = 0,
) -> tuple[Expr, ...]:
    # A vector is a batch of one channel.
    data = widened(ops.expand_dims(x, axis=1) if x.type.rank == 1 else x)
    gamma, beta, old_mean, old_variance = (
        cast(operand, type_of(data).dtype) for operand in (scale, bias, mean, variance)
    )

    def normalised(centre: Expr, spread: Expr) -> Expr:
        result: Expr
        if not spatial and scale.type.rank > 1:
            result = (data - centre) * ops.rsqrt(spread + like(data, epsilon)) * gamma + beta
        else:
            parts = ops.batch_norm(data, gamma, beta, centre, spread, epsilon=epsilon)
            result = TupleGetItem(parts, 0)
        return cast(ops.squeeze(result, axis=(1,)) if x.type.rank == 1 else result, x.type.dtype)

    def moved(old: Expr, new: Expr) -> Expr:
        return cast(old * like(data, momentum) + new * like(data, 1 - momentum), mean.type.dtype)

    if not training_mode:
        return (normalised(old_mean, old_variance),)
    new_mean = ops.mean(data, axis=(1,), exclude=True)
    centred = data - along(new_mean, type_of(data), 1)
    new_variance = ops.mean(centred * centred, axis=(1,), exclude=True)
    running = moved(old_mean, new_mean), moved(old_variance, new_variance)
    return normalised(new_mean, new_variance), *running


@_normalization("InstanceNormalization")
def instance_normalization(x: Operand, scale: Operand, bias: Operand, *, epsilon: float) -> Expr:
    return cast(ops.instance_norm(*map(widened, (x, scale, bias)), epsilon=epsilon), x.type.dtype)


@_normalization("LayerNormalization")
def layer_normalization(
    x: Operand,
    scale: Operand,
    bias: Operand | None,
    *,
    axis: int,
    epsilon: float,
    stash_type: int,
    outputs: int,
) -> Expr | tuple[Expr, ...]:
    axes, stash = tuple(range(x.type.axis(axis), x.type.rank)), dtype_from_onnx(stash_type)
    is_plain = outputs == 1 and len(axes) == 1 and x.type.dtype in ("float32", "float64")
    if is_plain and bias and scale.type.shape == bias.type.shape == x.type.shape[-1:]:
        return ops.layer_norm(x, scale, bias, epsilon=epsilon)
    require_broadcast_into("Scale", scale, x)
    require_broadcast_into("B", bias or scale, x)
    data = widened(x)
    mean = ops.mean(data, axis=axes, keepdims=True)
    centred = data - mean
    inverse = ops.rsqrt(ops.mean(centred * centred, axis=axes, keepdims=True) + like(data, epsilon))
    scaled = cast(centred * inverse, x.type.dtype) * scale
    return scaled + bias if bias else scaled, cast(mean, stash), cast(inverse, stash)


@_normalization("MeanVarianceNormalization")
def mean_variance_normalization(
    x: Operand, *, axes: tuple[int, ...], epsilon: float = 1e-9
) -> Expr:
    # Before opset 29 the function body takes only float32, and can find a negative variance.
    data = widened(x)
    centred = data - ops.mean(data, axis=axes, keepdims=True)
    deviation = ops.sqrt(ops.mean(centred * centred, axis=axes, keepdims=True))
    return cast(centred / (deviation + like(data, epsilon)), x.type.dtype)


@_normalization("LRN")
def lrn(x: Operand, *, alpha: float, beta: float, bias: float, size: int) -> Expr:
    attrs = {"size": size, "alpha": alpha, "beta": beta, "bias": bias}
    if size % 2:
        return ops.lrn(x, **attrs)
    # A window of even size leans the other way in Relay.
    return ops.reverse(ops.lrn(ops.reverse(x, axis=1), **attrs), axis=1)


@_normalization("LpNormalization")
def lp_normalization(x: Operand, *, axis: int, p: int) -> Expr:
    if p not in (1, 2):
        raise NotImplementedError(f"p={p}")
    data = widened(x)
    total = ops.sum(ops.abs(data) if p == 1 else data * data, axis=(axis,), keepdims=True)
    norm, zero = total if p == 1 else ops.sqrt(total), like(data, 0)
    return cast(ops.where(ops.equal(norm, zero), zero, data / norm), x.type.dtype)
