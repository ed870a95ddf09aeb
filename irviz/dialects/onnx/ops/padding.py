"""Ops that add a border, or take one off."""

from irviz.dialects.onnx.ops.building import (
    TO_THE_END,
    cast,
    chosen_axes,
    constant,
    like,
    scalar,
    sliced,
    type_of,
)
from irviz.dialects.onnx.ops.declaration import decomposition, function_body
from irviz.dialects.relay import ops
from irviz.ir import ANY, Dim, Expr, Fact, Family, Operand, TensorType
from irviz.ir.errors import TypeRuleError

function_body("CenterCropPad", static=(1,), family=Family.LAYOUT)


def _pad_widths(rank: int, pads: Fact, axes: Fact | None) -> list[tuple[Dim, Dim]]:
    chosen = chosen_axes(axes, rank, rank)
    if chosen is None or pads.dims is None:
        return [(ANY, ANY)] * rank
    if len(pads.dims) != 2 * len(chosen):
        raise TypeRuleError(f"{len(chosen)} axes need {2 * len(chosen)} pads, got {len(pads.dims)}")
    widths = {axis: (pads.dims[n], pads.dims[n + len(chosen)]) for n, axis in enumerate(chosen)}
    return [widths.get(axis, (0, 0)) for axis in range(rank)]


def _padded_type(x: Fact, pads: Fact, value: Fact | None, axes: Fact | None) -> TensorType:
    widths = _pad_widths(x.tensor.rank, pads, axes)
    sizes = [size + a + b for size, (a, b) in zip(x.tensor.shape, widths, strict=True)]
    if any(isinstance(size, int) and size < 0 for size in sizes):
        raise TypeRuleError(f"the pads {widths} take more than {x.type} has")
    return x.tensor.with_shape(sizes)


@decomposition("Pad", rule=_padded_type, static=(1, 3), family=Family.LAYOUT, since=2)
def pad(
    x: Operand, pads: Operand, value: Operand | None, axes: Operand | None, *, mode: str
) -> Expr:
    fill = cast(scalar(value), x.type.dtype) if value and value.type.size != 0 else like(x, 0)
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise NotImplementedError(f"mode={mode!r}")
    if pads.value is None and axes is None and mode != "wrap":
        pairs = ops.transpose(ops.reshape(pads, newshape=(2, -1)), axes=None)
        return ops.dyn_pad(x, pairs, fill, pad_width=None, pad_mode=mode)
    widths = _pad_widths(x.type.rank, pads.fact, axes.fact if axes else None)
    if not all(isinstance(width, int) for pair in widths for width in pair):
        raise NotImplementedError("pads that only a run can tell")
    known = [(int(before), int(after)) for before, after in widths]
    borders = [(max(before, 0), max(after, 0)) for before, after in known]
    if mode == "constant":
        return _cropped(ops.pad(x, fill, pad_width=borders, pad_mode=mode), known)
    if mode == "wrap":
        return _wrapped(_cropped(x, known), borders)
    return ops.pad(_cropped(x, known), fill, pad_width=borders, pad_mode=mode)


def _cropped(x: Expr, widths: list[tuple[int, int]]) -> Expr:
    """`x` without what its negative pads take off."""
    axes = [axis for axis, pair in enumerate(widths) if min(pair) < 0]
    begin = [max(-widths[axis][0], 0) for axis in axes]
    end = [min(widths[axis][1], 0) or TO_THE_END for axis in axes]
    return sliced(x, axes, begin, end) if axes else x


def _wrapped(x: Expr, widths: list[tuple[int, int]]) -> Expr:
    for axis, (before, after) in enumerate(widths):
        if before or after:
            if not isinstance(size := type_of(x).shape[axis], int):
                raise NotImplementedError("mode='wrap' on a size that only a run can tell")
            rows = ops.arange(constant(-before), constant(size + after), constant(1), dtype="int64")
            x = ops.take(x, rows, axis=axis, mode="wrap")
    return x
