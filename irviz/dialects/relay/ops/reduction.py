"""Reductions, running totals and softmax."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from irviz.analysis import flops
from irviz.dialects.relay.ops import symbolic
from irviz.dialects.relay.ops.elements import SIZE_DTYPES, ElementsRule, is_number
from irviz.dialects.relay.ops.rules import Ints, broadcasts_to, common_dtype, distinct_axes
from irviz.ir import Fact, Family, Fusion, TensorType, Trait, dims, op
from irviz.ir.dtypes import is_float
from irviz.ir.errors import TypeRuleError
from irviz_kernels.geometry import reduced_axes

_reducing = partial(op, fusion=Fusion.REDUCE, family=Family.REDUCTION)


def _reduced(data: TensorType, axis: Ints | None, keepdims: bool, exclude: bool) -> TensorType:
    axes = reduced_axes(data.rank, distinct_axes(data, axis or ()), exclude)
    sizes = enumerate(data.shape)
    return data.with_shape(1 if i in axes else n for i, n in sizes if keepdims or i not in axes)


def _require_elements(data: TensorType, axis: Ints | None, exclude: bool, result: str) -> None:
    for index in reduced_axes(data.rank, distinct_axes(data, axis or ()), exclude):
        if data.shape[index] == 0:
            raise TypeRuleError(f"axis {index} of {data} is empty, so it has no {result}")


def _folded(numeric: np.ufunc, on_dims: Callable[[Any, Any], Any]) -> ElementsRule:
    def combine(left: Any, right: Any) -> Any:
        if is_number(left) and is_number(right):
            return numeric(left, right).item()
        return on_dims(left, right)

    def rule(data: Fact, *, axis: Ints | None, keepdims: bool, exclude: bool) -> Any:
        elements, dtype = data.elements, data.tensor.dtype
        # The order in which floats are summed is the kernel's to choose.
        if elements is None or is_float(dtype):
            return None
        axes = reduced_axes(elements.ndim, axis, exclude)
        if data.value is not None:
            if not elements.size and numeric.identity is None:
                return None
            return numeric.reduce(elements, axes).astype(dtype)
        if dtype not in (("bool",) if numeric.__name__.startswith("logical") else SIZE_DTYPES):
            return None
        rows = np.moveaxis(elements, axes, range(-len(axes), 0))
        rows = rows.reshape(-1, math.prod(elements.shape[index] for index in axes))
        return np.array([reduce(combine, row) for row in rows], object)

    return rule


def _reduction(name: str, doc: str, elements: ElementsRule | None = None) -> None:
    traits = Trait.IGNORES_MINUS_INF if name in ("max", "min") else Trait.NONE

    @_reducing(name, kernel=f"reduction:{name}", traits=traits, elements=elements, doc=doc)
    def rule(
        data: TensorType, *, axis: Ints | None = None, keepdims: bool = False, exclude: bool = False
    ) -> TensorType:
        if name == "mean" and not is_float(data.dtype):
            _require_elements(data, axis, exclude, "integer mean")
        return _reduced(data, axis, keepdims, exclude)


_reduction("sum", "The sum over `axis`.", _folded(np.add, operator.add))
_reduction("prod", "The product over `axis`.", _folded(np.multiply, operator.mul))
_reduction("max", "The largest element over `axis`.", _folded(np.maximum, dims.maximum))
_reduction("min", "The smallest element over `axis`.", _folded(np.minimum, dims.minimum))
_reduction("any", "Whether any is true over `axis`.", _folded(np.logical_or, symbolic.logical_or))
_reduction(
    "all", "Whether all are true over `axis`.", _folded(np.logical_and, symbolic.logical_and)
)
_reduction("mean", "The mean over `axis`. For integers it rounds toward zero.")


def _position(name: str, doc: str) -> None:
    @_reducing(name, traits=Trait.IGNORES_MINUS_INF, kernel=f"reduction:{name}", doc=doc)
    def rule(
        data: TensorType,
        *,
        axis: Ints | None = None,
        keepdims: bool = False,
        select_last_index: bool = False,
        exclude: bool = False,
    ) -> TensorType:
        _require_elements(data, axis, exclude, name)
        return _reduced(data, axis, keepdims, exclude).with_dtype("int32")


_position("argmax", "The position of the largest element over `axis`.")
_position("argmin", "The position of the smallest element over `axis`.")


@_reducing("variance", kernel="reduction:variance")
def variance(
    data: TensorType,
    mean: TensorType,
    *,
    axis: Ints | None = None,
    keepdims: bool = False,
    exclude: bool = False,
    unbiased: bool = False,
) -> TensorType:
    """The mean square distance of `data` from `mean`, over `axis`."""
    if not is_float(common_dtype(data, mean)):
        _require_elements(data, axis, exclude, "integer variance")
    if not broadcasts_to(mean.shape, data.shape):
        raise TypeRuleError(f"mean must broadcast to {data}, got {mean}")
    return _reduced(data, axis, keepdims, exclude)


def _running(name: str, doc: str) -> None:
    @op(name, family=Family.REDUCTION, kernel=f"reduction:{name}", doc=doc)
    def rule(
        data: TensorType, *, axis: int | None = None, dtype: str = "", exclusive: bool = False
    ) -> TensorType:
        if axis is not None:
            data.axis(axis)
        return TensorType([data.size] if axis is None else data.shape, dtype or data.dtype)


_running("cumsum", "The running sum along `axis`, or through the flattened tensor.")
_running("cumprod", "The running product along `axis`, or through the flattened tensor.")


def _softmax(name: str, doc: str) -> None:
    @op(
        f"nn.{name}",
        family=Family.ACTIVATION,
        flops=flops.to_normalise,
        traits=Trait.IGNORES_MINUS_INF,
        fusion=Fusion.OUT_ELEMWISE_FUSABLE,
        kernel=f"reduction:{name}",
        doc=doc,
    )
    def rule(data: TensorType, *, axis: int = -1) -> TensorType:
        data.axis(axis)
        return data


_softmax("softmax", "exp(data), scaled to sum to one along `axis`.")
_softmax("log_softmax", "The logarithm of the softmax along `axis`.")
