"""Normalisation layers, as at inference."""

from functools import partial

from irviz.dialects.relay.ops.rules import (
    Ints,
    channel_vectors,
    distinct_axes,
    require_at_least,
    require_channel_vector,
)
from irviz.ir import Family, Fusion, TensorType, Trait, TupleType, dims, op
from irviz.ir.errors import TypeRuleError

_layer = partial(
    op, family=Family.NORMALIZATION, traits=Trait.TAKES_WEIGHTS, backward=channel_vectors
)


def _require_vectors(data: TensorType, axis: int, **vectors: TensorType) -> None:
    for name, vector in vectors.items():
        require_channel_vector(name, vector, data, axis)


@_layer(
    "nn.batch_norm",
    fusion=Fusion.OUT_ELEMWISE_FUSABLE,
    kernel="normalization:batch_norm",
    flops=lambda data, *_, **__: 2 * data.size,
)
def batch_norm(
    data: TensorType,
    gamma: TensorType,
    beta: TensorType,
    moving_mean: TensorType,
    moving_var: TensorType,
    *,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
) -> TupleType:
    """`data` normalised by the moving mean and variance, then those two unchanged."""
    _require_vectors(
        data, axis, gamma=gamma, beta=beta, moving_mean=moving_mean, moving_var=moving_var
    )
    return TupleType([data, moving_mean, moving_var])


def _norm(name: str, default_axis: int, doc: str) -> None:
    @_layer(f"nn.{name}", kernel=f"normalization:{name}", doc=doc)
    def rule(
        data: TensorType,
        gamma: TensorType,
        beta: TensorType,
        *,
        axis: int = default_axis,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
    ) -> TensorType:
        _require_vectors(data, axis, gamma=gamma, beta=beta)
        return data


_norm("layer_norm", -1, "`data` normalised along `axis`, times `gamma`, plus `beta`.")
_norm("instance_norm", 1, "Each channel of each sample normalised, times `gamma`, plus `beta`.")


@_layer("nn.group_norm", kernel="normalization:group_norm")
def group_norm(
    data: TensorType,
    gamma: TensorType,
    beta: TensorType,
    *,
    num_groups: int = 0,
    axis: int = 1,
    epsilon: float = 1e-5,
    center: bool = True,
    scale: bool = True,
) -> TensorType:
    """Each group of channels normalised with the axes after it, times `gamma`, plus `beta`."""
    require_at_least("num_groups", num_groups, 1)
    if not dims.may_equal(data.dim(axis) % num_groups, 0):
        raise TypeRuleError(f"axis {axis} of {data} does not divide into {num_groups} groups")
    _require_vectors(data, axis, gamma=gamma, beta=beta)
    return data


@op("nn.lrn", kernel="normalization:lrn", family=Family.NORMALIZATION)
def lrn(
    data: TensorType,
    *,
    size: int = 5,
    axis: int = 1,
    bias: float = 2.0,
    alpha: float = 1e-4,
    beta: float = 0.75,
) -> TensorType:
    """data / (bias + alpha * m) ** beta, where m is the mean square of `size` neighbours."""
    require_at_least("size", size, 1)
    data.axis(axis)
    return data


@op("nn.l2_normalize", kernel="normalization:l2_normalize", family=Family.NORMALIZATION)
def l2_normalize(data: TensorType, *, eps: float, axis: Ints | None) -> TensorType:
    """data / sqrt(max(s, eps)), where s is the sum of squares over `axis`."""
    distinct_axes(data, axis or ())
    return data
