"""Rules for the ops that reduce, scan or sort along axes."""

from functools import partial
from typing import Any

from irviz.dialects.onnx.lowering.builder import RULES, Builder, lowers, outputs, relay
from irviz.ir import Constant, Expr, Operand, Tuple
from irviz_kernels.geometry import Ints, reduced_axes


def _reduce(
    op_type: str, g: Builder, x: Expr, *, axis: Ints | None, keepdims: bool, exclude: bool
) -> Expr:
    axes = reduced_axes(g.type(x).rank, axis, exclude)
    if not axes:
        return x
    if g.type(x).dtype != "bool":
        return g(op_type, x, axes=axes, keepdims=keepdims)
    # Not a cast: the largest of no integers is negative.
    counts = g(op_type, g.cast(x, "int32"), axes=axes, keepdims=keepdims)
    return g("Greater", counts, g.like(counts, 0))


def _reduce_truth(op_type: str, g: Builder, x: Operand, **attrs: Any) -> Expr:
    return g.cast(_reduce(op_type, g, g.cast(x, "bool"), **attrs), x.type.dtype)


def _position(op_type: str, g: Builder, x: Operand, **attrs: Any) -> Expr:
    """Over several axes, Relay's position counts through all of them."""
    axes = reduced_axes(x.type.rank, attrs["axis"], attrs["exclude"])
    kept = [axis for axis in range(x.type.rank) if axis not in axes]
    rows: Expr = x
    if len(axes) != 1:
        rows = g("Reshape", g.transpose(x, [*kept, *axes]), shape=[0] * len(kept) + [-1])
    found = g(
        op_type,
        rows,
        axis=axes[0] if len(axes) == 1 else len(kept),
        keepdims=False,
        select_last_index=attrs["select_last_index"] or None,
    )
    if attrs["keepdims"] and axes:
        found = g("Unsqueeze", found, axes=axes)
    return g.cast(found, g.result.dtype)


def _running(op_type: str, g: Builder, x: Operand, *, axis: int | None, **attrs: Any) -> Expr:
    data = g.cast(x, g.result.dtype)
    data = g.reshape(data, [-1]) if axis is None else data
    return g(op_type, data, axis=axis or 0, exclusive=attrs["exclusive"] or None)


_REDUCTIONS = {
    "sum": "ReduceSum", "prod": "ReduceProd", "mean": "ReduceMean", "max": "ReduceMax",
    "min": "ReduceMin",
}  # fmt: skip
RULES.update({name: partial(_reduce, op_type) for name, op_type in _REDUCTIONS.items()})
RULES.update(any=partial(_reduce_truth, "ReduceMax"), all=partial(_reduce_truth, "ReduceMin"))
RULES.update(argmax=partial(_position, "ArgMax"), argmin=partial(_position, "ArgMin"))
RULES.update(cumsum=partial(_running, "CumSum"), cumprod=partial(_running, "CumProd"))


@lowers("variance")
def variance(g: Builder, x: Operand, center: Operand, *, unbiased: bool, **attrs: Any) -> Expr:
    squares = (centered := x - center) * centered
    if not unbiased:
        return relay("mean", squares, **attrs)
    axes = reduced_axes(x.type.rank, attrs["axis"], attrs["exclude"])
    sizes = g.vector([1], *(g.shape(x, axis, axis + 1) for axis in axes))
    count = g.cast(g("ReduceProd", sizes, keepdims=False), x.type.dtype)
    return g("Div", relay("sum", squares, **attrs), g("Sub", count, g.like(x, 1)))


def _top(g: Builder, x: Operand, count: Expr | None, axis: int, is_ascend: bool) -> list[Expr]:
    axis = x.type.axis(axis)
    count = count or g.shape(x, axis, axis + 1)
    largest = 0 if is_ascend else None
    if g.opset < 10 and isinstance(count, Constant):
        return outputs(g("TopK", x, k=count.array.item(), axis=axis, largest=largest, outputs=2))
    return outputs(g("TopK", x, count, axis=axis, largest=largest, outputs=2))


@lowers("sort")
def sort(g: Builder, x: Operand, *, axis: int, is_ascend: bool, dtype: str) -> Expr:
    return _top(g, x, None, axis, is_ascend)[0]


@lowers("argsort")
def argsort(g: Builder, x: Operand, *, axis: int, is_ascend: bool, dtype: str) -> Expr:
    return g.cast(_top(g, x, None, axis, is_ascend)[1], g.result.dtype)


@lowers("topk", "dyn.topk")
def topk(g: Builder, x: Operand, *given: Operand, k: int | None, **attrs: Any) -> Expr:
    """A count under one takes every element."""
    axis = x.type.axis(attrs["axis"])
    size = g.shape(x, axis, axis + 1)
    count = g.vector([k]) if k and k > 0 else size
    if given:
        asked = g.indices(given[0])
        count = g("Where", g("Less", asked, g.vector([1])), size, asked)
    values, order = _top(g, x, count, axis, attrs["is_ascend"])
    indices = g.cast(order, attrs["dtype"] or "int32")
    results = {"both": Tuple([values, indices]), "values": values, "indices": indices}
    return results[attrs["ret_type"]]
