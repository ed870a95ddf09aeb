"""Ops that make a tensor from a description."""

from irviz import ops
from irviz.formats.onnx.dtypes import dtype_from_onnx
from irviz.formats.onnx.ops.building import cast, constant, positions, scalar, type_of, widened
from irviz.formats.onnx.ops.declaration import decomposition
from irviz.ir import Constant, Expr, Fact, Operand, TensorType
from irviz.ir.errors import TypeRuleError


def _filled_type(shape: Fact, *, value: Constant | None) -> TensorType:
    if any(isinstance(size, int) and size < 0 for size in shape.dims or ()):
        raise TypeRuleError(f"no tensor has the shape {shape.dims}")
    return TensorType(shape.dims, "float32" if value is None else value.array.dtype)


@decomposition("ConstantOfShape", rule=_filled_type, static=(0,))
def constant_of_shape(shape: Operand, *, value: Constant | None) -> Expr:
    result = _filled_type(shape.fact, value=value)
    fill = constant(0 if value is None else value.array.reshape(()), result.dtype)
    if result.is_static:
        return ops.full(fill, shape=result.shape, dtype=result.dtype)
    return ops.dyn_full(fill, shape, shape=None, dtype=result.dtype)


@decomposition("Range", static=(0, 1, 2), limits="a stash_type other than float")
def range_(start: Operand, limit: Operand, delta: Operand) -> Expr:
    bounds = [widened(scalar(operand)) for operand in (start, limit, delta)]
    return cast(ops.arange(*bounds, dtype=type_of(bounds[0]).dtype), start.type.dtype)


@decomposition("EyeLike", shape_only=(0,))
def eye_like(x: Operand, *, dtype: int | None, k: int) -> Expr:
    if x.type.rank != 2:
        raise TypeRuleError(f"the input must be a matrix, got {x.type}")
    diagonal = ops.equal(positions(x, 0) + constant(k), positions(x, 1))
    return cast(diagonal, x.type.dtype if dtype is None else dtype_from_onnx(dtype))
