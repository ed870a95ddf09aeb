"""Products of matrices."""

from functools import partial

from irviz.dialects.onnx.ops.building import like, require_broadcast_into
from irviz.dialects.onnx.ops.declaration import decomposition, function_body, kernel
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.linear import einsum_flops, product_flops
from irviz.ir import Expr, Family, Operand, Tuple, TupleType
from irviz.ir.dtypes import is_float
from irviz.ir.errors import TypeRuleError

_linear = partial(decomposition, family=Family.LINEAR)
kernel("Det", "linear_algebra:determinant", widens=True)
function_body("GroupedMatMul", family=Family.LINEAR, flops=product_flops)


@_linear("MatMul", flops=product_flops)
def matmul(a: Expr, b: Expr) -> Expr:
    return ops.matmul(a, b, units=None)


@_linear(
    "Gemm",
    limits="a fractional alpha or beta on integers",
    flops=lambda a, *, result, transA: product_flops(a, result=result, transpose_a=transA),
    ignored=("broadcast",),
)
def gemm(
    a: Operand,
    b: Operand,
    c: Operand | None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
) -> Expr:
    if b.type.rank != 2:
        raise TypeRuleError(f"B must be a matrix, got {b.type}")
    transA = transA and a.type.rank > 1
    if not is_float(a.type.dtype) and (alpha % 1 or beta % 1):
        raise NotImplementedError(f"alpha={alpha} and beta={beta} on {a.type.dtype}")
    product: Expr
    if transB and not transA and a.type.rank > 1:
        product = ops.dense(a, b, units=None)
    else:
        product = ops.matmul(a, b, units=None, transpose_a=transA, transpose_b=transB)
    if alpha != 1:
        product = product * like(a, alpha)
    if c is None or beta == 0:
        return product
    require_broadcast_into("C", c, product)
    return product + (c if beta == 1 else c * like(c, beta))


@_linear("Einsum", flops=lambda *terms, equation: einsum_flops(TupleType(terms), equation=equation))
def einsum(*operands: Operand, equation: str) -> Expr:
    return ops.einsum(Tuple(operands), equation=equation.replace(" ", ""))
