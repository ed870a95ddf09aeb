"""Matrix products."""

import math
import re
from collections import Counter
from functools import partial
from typing import Any

from irviz.analysis import flops
from irviz.dialects.relay.ops.rules import (
    broadcast_shapes,
    require_rank,
    shapes_may_equal,
    tensor_fields,
)
from irviz.ir import ANY, Dim, Family, Fusion, Shape, TensorType, Trait, TupleType, Type, dims, op
from irviz.ir.errors import TypeRuleError

_TERM = r"[A-Za-z]*(?:\.\.\.[A-Za-z]*)?"


def product_flops(a: TensorType, *_: Type, result: Type, transpose_a: int = 0, **__: Any) -> int:
    """Each element of the result sums over the inner axis."""
    return 2 * flops.size(result) * a.concrete_shape[-2 if transpose_a else -1]


def einsum_flops(data: TupleType, *, equation: str, **_: Any) -> int | None:
    """One product for each combination of the labels."""
    terms = zip(
        equation.replace(" ", "").partition("->")[0].split(","), tensor_fields(data), strict=True
    )
    sizes = {k: n for term, x in terms for k, n in zip(term, x.concrete_shape, strict=False)}
    return None if "." in equation else 2 * math.prod(sizes.values())


_product_op = partial(
    op, fusion=Fusion.OUT_ELEMWISE_FUSABLE, family=Family.LINEAR, flops=product_flops
)


def _matrix_shape(name: str, tensor: TensorType, transposed: bool) -> Shape:
    require_rank(name, tensor, 2 if transposed else 1, or_more=True)
    shape = tensor.shape
    return (*shape[:-2], shape[-1], shape[-2]) if transposed else shape


def _product(
    a: TensorType,
    b: TensorType,
    *,
    units: int | None = None,
    out_dtype: str,
    transpose_a: bool,
    transpose_b: bool,
) -> TensorType:
    left = _matrix_shape("the first operand", a, transpose_a)
    right = _matrix_shape("the second operand", b, transpose_b)
    inner, *columns = right[-2:]
    if not dims.may_equal(left[-1], inner):
        raise TypeRuleError(f"the inner sizes of {a} and {b} differ: {left[-1]} and {inner}")
    if units is not None:
        if not (columns and dims.may_equal(columns[0], units)):
            raise TypeRuleError(f"units is {units}, which the weight {b} contradicts")
        columns = [units]
    batch = broadcast_shapes(left[:-2], right[:-2])
    return TensorType((*batch, *left[-2:-1], *columns), out_dtype or a.dtype)


def _weight_from_units(
    data: TensorType | None,
    weight: Any,
    *,
    units: int | None,
    transpose_a: bool = False,
    transpose_b: bool = True,
    **_: Any,
) -> Any:
    if units is None or not isinstance(data, TensorType) or not data.has_rank:
        return ()
    inner = _matrix_shape("data", data, transpose_a)[-1]
    return None, data.with_shape((units, inner) if transpose_b else (inner, units))


@_product_op(
    "nn.dense", kernel="linear:dense", backward=_weight_from_units, traits=Trait.TAKES_WEIGHTS
)
def dense(
    data: TensorType, weight: TensorType, *, units: int | None, out_dtype: str = ""
) -> TensorType:
    """`data` times the transpose of `weight`, which has `units` rows."""
    require_rank("weight", weight, 2)
    return _product(
        data, weight, units=units, out_dtype=out_dtype, transpose_a=False, transpose_b=True
    )


@_product_op("nn.matmul", kernel="linear:matmul", backward=_weight_from_units)
def matmul(
    tensor_a: TensorType,
    tensor_b: TensorType,
    *,
    units: int | None,
    out_dtype: str = "",
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> TensorType:
    """The matrix product as in NumPy: leading axes broadcast, and an operand may be a vector."""
    flips = {"transpose_a": transpose_a, "transpose_b": transpose_b}
    return _product(tensor_a, tensor_b, units=units, out_dtype=out_dtype, **flips)


@_product_op("nn.batch_matmul", kernel="linear:matmul")
def batch_matmul(
    tensor_a: TensorType,
    tensor_b: TensorType,
    *,
    out_dtype: str = "",
    transpose_a: bool = False,
    transpose_b: bool = False,
) -> TensorType:
    """The products of two stacks of matrices. A stack of one broadcasts."""
    require_rank("tensor_a", tensor_a, 3)
    require_rank("tensor_b", tensor_b, 3)
    sizes = tensor_a.shape[0], tensor_b.shape[0]
    if not dims.may_equal(*sizes) and not any(dims.may_equal(size, 1) for size in sizes):
        raise TypeRuleError(f"the batch sizes of {tensor_a} and {tensor_b} differ")
    result = _product(
        tensor_a, tensor_b, out_dtype=out_dtype, transpose_a=transpose_a, transpose_b=transpose_b
    )
    return result.with_shape((ANY, *result.shape[1:])) if ANY in sizes else result


@op(
    "einsum",
    fusion=Fusion.INJECTIVE,
    kernel="linear:einsum",
    family=Family.LINEAR,
    flops=einsum_flops,
)
def einsum(data: TupleType, *, equation: str) -> TensorType:
    """The sum of products that `equation` writes in Einstein's notation."""
    tensors = tensor_fields(data)
    text = equation.replace(" ", "")
    if not re.fullmatch(f"{_TERM}(,{_TERM})*(->{_TERM})?", text):
        raise TypeRuleError(f'the equation must look like "ij,jk->ik", got {equation!r}')
    inputs, arrow, output = text.replace("...", ".").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(tensors):
        raise TypeRuleError(f"{equation!r} takes {len(terms)} tensors, got {len(tensors)}")
    sizes: dict[str, Shape] = {}
    for term, tensor in zip(terms, tensors, strict=True):
        own: dict[str, Shape] = {}
        for label, shape in _labelled(term, tensor):
            if not shapes_may_equal(own.setdefault(label, shape), shape):
                raise TypeRuleError(f"the axes {label!r} of {tensor} must have one size")
            sizes[label] = broadcast_shapes(sizes.get(label, ()), shape)
    if not arrow:
        counts = Counter(inputs.replace(",", "").replace(".", ""))
        output = "." + "".join(sorted(label for label, count in counts.items() if count == 1))
    if len(set(output)) < len(output) or not set(output) <= {".", *sizes}:
        raise TypeRuleError(f"the result of {equation!r} must use the operands' labels, once each")
    return tensors[0].with_shape(size for label in output for size in sizes.get(label, ()))


def _labelled(term: str, tensor: TensorType) -> list[tuple[str, tuple[Dim, ...]]]:
    """Each label of `term` with the dimensions that it stands for. A dot takes the spare ones."""
    spare = tensor.rank - len(term.replace(".", ""))
    if spare < 0 or (spare and "." not in term):
        raise TypeRuleError(f"the term {term.replace('.', '...')!r} does not fit {tensor}")
    sizes = iter(tensor.shape)
    return [(x, tuple(next(sizes) for _ in range(spare if x == "." else 1))) for x in term]
