"""Products and convolutions that have taken in a transpose, a sum or an activation."""

from functools import partial
from typing import Any

from irviz.dialects.onnx.ops.building import like, onnx_call, require_broadcast_into
from irviz.dialects.onnx.ops.contrib.activations import OTHER_ACTIVATIONS, activated, fast_gelu
from irviz.dialects.onnx.ops.convolution import conv_flops
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.linear import product_flops
from irviz.ir import Expr, Family, Operand, TensorType, Type

_linear = partial(decomposition, family=Family.LINEAR)


def transposed_flops(a: TensorType, *, result: Type, transA: int, transBatchA: int = 0) -> int:
    """The count for a product whose first operand may be transposed."""
    inner = a.shape[_order(a.rank, transA, transBatchA)[-1]]
    return product_flops(a.with_shape([inner]), result=result)


def _order(rank: int, swaps_last_two: int, moves_first: int) -> list[int]:
    axes = list(range(rank))
    if moves_first and rank > 2:
        axes.insert(-1, axes.pop(0))
    return axes[:-2] + axes[-2:][::-1] if swaps_last_two else axes


@_linear("com.microsoft.TransposeMatMul", flops=transposed_flops)
@_linear("com.microsoft.FusedMatMul", flops=transposed_flops)
def fused_matmul(
    a: Operand,
    b: Operand,
    *,
    alpha: float,
    transA: int,
    transB: int,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Expr:
    def turned(x: Operand, *flags: int) -> Expr:
        return ops.transpose(x, axes=_order(x.type.rank, *flags)) if any(flags) else x

    product = onnx_call("MatMul", turned(a, transA, transBatchA), turned(b, transB, transBatchB))
    return product if alpha == 1 else product * like(a, alpha)


@_linear("com.microsoft.FusedGemm", flops=transposed_flops, limits=OTHER_ACTIVATIONS)
def fused_gemm(
    a: Operand,
    b: Operand,
    c: Operand | None,
    *,
    activation: str | None,
    activation_alpha: float | None,
    activation_beta: float | None,
    activation_gamma: float | None,
    **product: Any,
) -> Expr:
    parameters = [p for p in (activation_alpha, activation_beta, activation_gamma) if p is not None]
    return activated(onnx_call("Gemm", a, b, c, **product), activation, parameters)


@_linear("com.microsoft.GemmFastGelu", flops=product_flops)
def gemm_fast_gelu(x: Operand, weight: Operand, bias: Operand | None) -> Expr:
    return fast_gelu(onnx_call("MatMul", x, weight), bias)


@_linear("com.microsoft.FusedConv", flops=conv_flops, limits=OTHER_ACTIVATIONS)
def fused_conv(
    x: Expr,
    weight: Expr,
    bias: Expr | None,
    addend: Expr | None,
    *,
    activation: str | None,
    activation_params: tuple[float, ...] | None,
    **windows: Any,
) -> Expr:
    result = onnx_call("Conv", x, weight, bias, **windows)
    if addend is not None:
        require_broadcast_into("the sum", addend, result)
        result = result + addend
    return activated(result, activation, activation_params)
