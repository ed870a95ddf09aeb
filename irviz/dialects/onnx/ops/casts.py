"""Changes of element type."""

from irviz.dialects.onnx.dtypes import dtype_from_onnx, dtype_to_onnx
from irviz.dialects.onnx.ops.building import ARITHMETIC_DTYPES, onnx_call
from irviz.dialects.onnx.ops.declaration import decomposition, find_kernel, function_body, kernel
from irviz.dialects.relay import ops
from irviz.ir import Array, Expr, Fact, Family, Operand, TensorType, Trait
from irviz.ir.dtypes import numpy_dtype


def _cast_type(x: Fact, *, to: int) -> TensorType:
    shape = x.type.known_shape if isinstance(x.type, TensorType) else None
    return TensorType(shape, dtype_from_onnx(to))


def _cast_on_host(x: Array, *, to: int, saturate: int = 1, round_mode: str = "up") -> Array:
    result: Array = find_kernel("casts:cast")(
        x, numpy_dtype(dtype_from_onnx(to)), saturate, round_mode
    )
    return result


@decomposition(
    "Cast",
    rule=_cast_type,
    reads_unknown=True,
    kernel=_cast_on_host,
    eager=True,
    ignored=("saturate", "round_mode"),
    family=Family.QUANTIZATION,
    traits=Trait.CASTS,
    since=6,
)
def cast(x: Operand, *, to: int) -> Expr | None:
    dtype = dtype_from_onnx(to)
    return ops.cast(x, dtype=dtype) if {x.type.dtype, dtype} <= ARITHMETIC_DTYPES else None


@decomposition("CastLike", shape_only=(1,), family=Family.QUANTIZATION, traits=Trait.CASTS)
def cast_like(x: Operand, target: Operand, *, saturate: int | None, round_mode: str | None) -> Expr:
    if x.type.dtype == target.type.dtype:
        return x
    to = dtype_to_onnx(target.type.dtype)
    return onnx_call("Cast", x, to=to, saturate=saturate, round_mode=round_mode)


def _bit_cast(x: Array, *, to: int) -> Array:
    return x.view(numpy_dtype(dtype_from_onnx(to)))


kernel("BitCast", _bit_cast, eager=True, family=Family.QUANTIZATION)
function_body("Unpack", static=(1,), family=Family.QUANTIZATION)
function_body("Pack", family=Family.QUANTIZATION)
