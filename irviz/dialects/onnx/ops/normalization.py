"""Normalisations."""

from functools import partial

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.building import (
    along,
    cast,
    like,
    require_broadcast_into,
    type_of,
)
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.ir import Expr, Family, Operand, TupleGetItem

_normalization = partial(decomposition, family=Family.NORMALIZATION)
function_body("ai.onnx.ml.Normalizer", family=Family.NORMALIZATION)


@_normalization(
    "BatchNormalization",
    limits="training before opset 14",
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
    is_test: int = 1,
    spatial: int = 1,
    training_mode: int = 0,
) -> tuple[Expr, ...]:
    if not is_test:
        raise NotImplementedError("is_test=0")
    # A vector is a batch of one channel.
    data = ops.expand_dims(x, axis=1) if x.type.rank == 1 else x
    gamma, beta, old_mean, old_variance = (
        cast(operand, x.type.dtype) for operand in (scale, bias, mean, variance)
    )

    def normalised(centre: Expr, spread: Expr) -> Expr:
        result: Expr
        if not spatial and scale.type.rank > 1:
            result = (data - centre) * ops.rsqrt(spread + like(data, epsilon)) * gamma + beta
        else:
            parts = ops.batch_norm(data, gamma, beta, centre, spread, epsilon=epsilon)
            result = TupleGetItem(parts, 0)
        return ops.squeeze(result, axis=(1,)) if x.type.rank == 1 else result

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
    return ops.instance_norm(x, scale, bias, epsilon=epsilon)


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
    is_plain = outputs == 1 and len(axes) == 1
    if is_plain and bias and scale.type.shape == bias.type.shape == x.type.shape[-1:]:
        return ops.layer_norm(x, scale, bias, epsilon=epsilon)
    require_broadcast_into("Scale", scale, x)
    require_broadcast_into("B", bias or scale, x)
    mean = ops.mean(x, axis=axes, keepdims=True)
    centred = x - mean
    inverse = _inverse_root_mean_square(centred, axes, epsilon)
    scaled = centred * inverse * scale
    return scaled + bias if bias else scaled, cast(mean, stash), cast(inverse, stash)


def _inverse_root_mean_square(x: Expr, axes: tuple[int, ...], epsilon: float) -> Expr:
    return ops.rsqrt(ops.mean(x * x, axis=axes, keepdims=True) + like(x, epsilon))


@_normalization("RMSNormalization", ignored=("stash_type",))
def rms_normalization(x: Operand, scale: Operand, *, axis: int, epsilon: float) -> Expr:
    # The function body takes float64 down to float32.
    require_broadcast_into("scale", scale, x)
    inverse = _inverse_root_mean_square(x, tuple(range(x.type.axis(axis), x.type.rank)), epsilon)
    return cast(x * inverse, scale.type.dtype) * scale


@_normalization("GroupNormalization", ignored=("stash_type",))
def group_normalization(
    x: Operand, scale: Operand, bias: Operand, *, epsilon: float, num_groups: int, opset: int
) -> Expr:
    # The function body can find a negative variance.
    vectors: list[Expr] = [scale, bias]
    if opset < 21:  # They hold one number for each group.
        if not isinstance(channels := x.type.dim(1), int):
            raise NotImplementedError("channels that only a run can tell")
        vectors = [ops.repeat(v, repeats=max(channels // num_groups, 1), axis=0) for v in vectors]
    return ops.group_norm(x, *vectors, num_groups=num_groups, epsilon=epsilon)


@_normalization("MeanVarianceNormalization")
def mean_variance_normalization(
    x: Operand, *, axes: tuple[int, ...], epsilon: float = 1e-9
) -> Expr:
    # Before opset 29 the function body takes only float32, and can find a negative variance.
    centred = x - ops.mean(x, axis=axes, keepdims=True)
    deviation = ops.sqrt(ops.mean(centred * centred, axis=axes, keepdims=True))
    return centred / (deviation + like(x, epsilon))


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
    total = ops.sum(ops.abs(x) if p == 1 else x * x, axis=(axis,), keepdims=True)
    norm, zero = total if p == 1 else ops.sqrt(total), like(x, 0)
    return ops.where(ops.equal(norm, zero), zero, x / norm)
