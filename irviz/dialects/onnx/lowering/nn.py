"""Rules for matrix products, activations and normalisation."""

from functools import partial
from typing import Any

from irviz.dialects.onnx.lowering.builder import RULES, Builder, lowers, relay
from irviz.ir import Expr, Operand, Tuple
from irviz_kernels.geometry import Ints


def _swapped(rank: int, first: int, second: int) -> list[int]:
    order = list(range(rank))
    order[first], order[second] = order[second], order[first]
    return order


@lowers("nn.matmul", "nn.batch_matmul")
def matmul(
    g: Builder, a: Operand, b: Operand, *, transpose_a: bool, transpose_b: bool, **_: Any
) -> Expr:
    def factor(x: Operand, is_transposed: bool) -> Expr:
        wide = g.cast(x, g.result.dtype)
        return g.transpose(wide, _swapped(x.type.rank, -1, -2)) if is_transposed else wide

    return g("MatMul", factor(a, transpose_a), factor(b, transpose_b))


@lowers("nn.dense")
def dense(g: Builder, x: Operand, weight: Operand, **_: Any) -> Expr:
    is_plain = x.type.rank == 2 and x.type.dtype == g.result.dtype == "float32"
    if is_plain and weight.type.dtype == "float32" and g.opset >= 11:
        return g("Gemm", x, weight, transB=1)
    return matmul(g, x, weight, transpose_a=False, transpose_b=True)


@lowers("einsum")
def einsum(g: Builder, operands: Operand, *, equation: str) -> Expr:
    return g("Einsum", *g.fields(operands), equation=equation)


@lowers("nn.bias_add")
def bias_add(g: Builder, x: Operand, bias: Operand, *, axis: int) -> Expr:
    return g("Add", x, g.along(bias, axis, x))


@lowers("nn.prelu")
def prelu(g: Builder, x: Operand, slope: Operand, *, axis: int) -> Expr:
    return g("PRelu", x, g.along(slope, axis, x))


def _softmax(op_type: str, g: Builder, x: Operand, *, axis: int) -> Expr:
    if g.opset >= 13:
        return g(op_type, x, axis=axis)
    # The older op works on all the axes from `axis` on, which is the same only for the last.
    order = _swapped(x.type.rank, axis, -1)
    return g.transpose(g(op_type, g.transpose(x, order), axis=x.type.rank - 1), order)


RULES["nn.softmax"] = partial(_softmax, "Softmax")
RULES["nn.log_softmax"] = partial(_softmax, "LogSoftmax")


@lowers("nn.dropout")
def dropout(g: Builder, x: Operand, *, rate: float) -> Expr:
    return Tuple([x, relay("ones_like", x)])


def _affine(g: Builder, gamma: Operand, beta: Operand, attrs: dict[str, Any]) -> tuple[Expr, Expr]:
    return (
        gamma if attrs["scale"] else relay("ones_like", gamma),
        beta if attrs["center"] else relay("zeros_like", beta),
    )


@lowers("nn.batch_norm")
def batch_norm(
    g: Builder, x: Operand, gamma: Operand, beta: Operand, *moments: Operand, **attrs: Any
) -> Expr:
    data = x if x.type.rank > 1 else g("Unsqueeze", x, axes=[0])
    order = _swapped(x.type.rank, attrs["axis"], 1) if x.type.rank > 1 else []
    vectors = (*_affine(g, gamma, beta, attrs), *moments)
    normal = g("BatchNormalization", g.transpose(data, order), *vectors, epsilon=attrs["epsilon"])
    return Tuple(
        [g.transpose(normal, order) if order else g("Squeeze", normal, axes=[0]), *moments]
    )


def _standardized(g: Builder, x: Expr, axes: Ints, epsilon: Expr) -> Expr:
    centered = g("Sub", x, g("ReduceMean", x, axes=axes))
    spread = g("ReduceMean", g("Mul", centered, centered), axes=axes)
    return g("Div", centered, g("Sqrt", g("Add", spread, epsilon)))


def _scaled(
    g: Builder, normal: Expr, x: Operand, gamma: Operand, beta: Operand, attrs: dict[str, Any]
) -> Expr:
    if attrs["scale"]:
        normal = g("Mul", normal, g.along(gamma, attrs["axis"], x))
    return g("Add", normal, g.along(beta, attrs["axis"], x)) if attrs["center"] else normal


@lowers("nn.layer_norm")
def layer_norm(g: Builder, x: Operand, gamma: Operand, beta: Operand, **attrs: Any) -> Expr:
    axis = x.type.axis(attrs["axis"])
    if axis == x.type.rank - 1 and g.opset >= 17:
        return g("LayerNormalization", x, *_affine(g, gamma, beta, attrs), epsilon=attrs["epsilon"])
    normal = _standardized(g, x, [axis], g.like(x, attrs["epsilon"]))
    return _scaled(g, normal, x, gamma, beta, attrs)


@lowers("nn.instance_norm")
def instance_norm(g: Builder, x: Operand, gamma: Operand, beta: Operand, **attrs: Any) -> Expr:
    order = _swapped(x.type.rank, attrs["axis"], 1)
    vectors = _affine(g, gamma, beta, attrs)
    normal = g("InstanceNormalization", g.transpose(x, order), *vectors, epsilon=attrs["epsilon"])
    return g.transpose(normal, order)


@lowers("nn.group_norm")
def group_norm(g: Builder, x: Operand, gamma: Operand, beta: Operand, **attrs: Any) -> Expr:
    axis = x.type.axis(attrs["axis"])
    shape = g.vector(g.shape(x, 0, axis), [attrs["num_groups"], -1], g.shape(x, axis + 1))
    axes = list(range(axis + 1, x.type.rank + 1))
    normal = _standardized(g, g.reshape(x, shape), axes, g.like(x, attrs["epsilon"]))
    return _scaled(g, g.reshape(normal, g.shape(x)), x, gamma, beta, attrs)


@lowers("nn.lrn")
def lrn(g: Builder, x: Operand, *, axis: int, size: int, **attrs: Any) -> Expr:
    order = _swapped(x.type.rank, axis, 1)
    data = g.transpose(x, order)
    if size % 2:
        return g.transpose(g("LRN", data, size=size, **attrs), order)
    # A window of even size leans the other way in ONNX.
    flipped = g("LRN", relay("reverse", data, axis=1), size=size, **attrs)
    return g.transpose(relay("reverse", flipped, axis=1), order)


@lowers("nn.l2_normalize")
def l2_normalize(g: Builder, x: Operand, *, eps: float, axis: Ints | None) -> Expr:
    total = relay("sum", x * x, axis=axis, keepdims=True)
    return g("Div", x, g("Sqrt", g("Max", total, g.like(x, eps))))
