"""Ops that make a tensor from a description, or lay a pattern over one."""

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.building import cast, constant, count_in, like, positions, scalar
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import with_new_axis
from irviz.ir import Constant, Expr, Fact, Family, Operand, TensorType, Trait, dims
from irviz.ir.dtypes import is_float
from irviz.ir.errors import TypeRuleError

function_body("Constant", traits=Trait.NO_ARITHMETIC)


def _filled_type(shape: Fact, *, value: Constant | None) -> TensorType:
    if any(isinstance(size, int) and size < 0 for size in shape.dims or ()):
        raise TypeRuleError(f"no tensor has the shape {shape.dims}")
    if value is not None and value.array.size != 1:
        raise TypeRuleError(f"value must be a single number, got {value.array.size}")
    return TensorType(shape.dims, "float32" if value is None else value.array.dtype)


@decomposition("ConstantOfShape", rule=_filled_type, static=(0,), traits=Trait.NO_ARITHMETIC)
def constant_of_shape(shape: Operand, *, value: Constant | None) -> Expr:
    result = _filled_type(shape.fact, value=value)
    fill = constant(0 if value is None else value.array.reshape(()), result.dtype)
    if result.is_static:
        return ops.full(fill, shape=result.shape, dtype=result.dtype)
    if not result.has_rank:
        raise NotImplementedError("a shape of unknown length")
    return ops.dyn_full(fill, shape, shape=None, dtype=result.dtype)


@decomposition("Range", static=(0, 1, 2), ignored=("stash_type",), traits=Trait.NO_ARITHMETIC)
def range_(start: Operand, limit: Operand, delta: Operand) -> Expr:
    dtype, bounds = start.type.dtype, map(scalar, (start, limit, delta))
    if not is_float(dtype):
        return ops.arange(*bounds, dtype=dtype)
    # ONNX counts the steps in float64, and Relay in the bounds' own dtype.
    return ops.arange(*(cast(bound, "float64") for bound in bounds), dtype=dtype)


@decomposition("EyeLike", shape_only=(0,), traits=Trait.NO_ARITHMETIC)
def eye_like(x: Operand, *, dtype: int | None, k: int) -> Expr:
    if x.type.rank != 2:
        raise TypeRuleError(f"the input must be a matrix, got {x.type}")
    diagonal = ops.equal(positions(x, 0) + constant(k), positions(x, 1))
    return cast(diagonal, x.type.dtype if dtype is None else dtype_from_onnx(dtype))


def _one_hot_type(indices: Fact, depth: Fact, values: Fact, *, axis: int) -> TensorType:
    if not dims.may_equal(values.tensor.size, 2):
        raise TypeRuleError(f"values must hold the off value and the on value, got {values.type}")
    result = with_new_axis(indices.tensor, axis, count_in("depth", depth))
    return result.with_dtype(values.tensor.dtype)


@decomposition("OneHot", rule=_one_hot_type, static=(1,), family=Family.INDEXING)
def one_hot(indices: Operand, depth: Operand, values: Operand, *, axis: int, opset: int) -> Expr:
    places, count = cast(indices, "int64"), cast(scalar(depth), "int64")
    if opset >= 11:
        places = ops.where(places < like(places, 0), places + count, places)
    off, on = (ops.take(values, constant(n), axis=0) for n in (0, 1))
    attrs = {"axis": axis % (indices.type.rank + 1), "dtype": values.type.dtype}
    if depth.value is None:
        return ops.dyn_one_hot(places, on, off, count, **attrs)
    return ops.one_hot(places, on, off, depth=count_in("depth", depth.fact), **attrs)


@decomposition("Trilu", family=Family.INDEXING)
def trilu(x: Operand, k: Operand | None, *, upper: int) -> Expr:
    return ops.trilu(x, scalar(k) if k else constant(0), upper=bool(upper))
