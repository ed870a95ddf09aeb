"""Shapes in named layouts, such as "NHWC" and the blocked "NCHW4c"."""

from irviz.ir import Dim, Shape, TensorType, dims
from irviz.ir.errors import TypeRuleError
from irviz_kernels.geometry import layout_axes, spatial_letters


def plain_layout(spatial_count: int) -> str:
    """The layout that rules are written in: batch, channels, then the spatial axes."""
    return "NC" + spatial_letters(spatial_count)


def converted(tensor: TensorType, source: str, target: str, name: str = "data") -> TensorType:
    """The type of the operand `name`, which is in the layout `source`, in the layout `target`."""
    before, after = _axes(source), _axes(target)
    if set(filter(str.isupper, before)) != set(filter(str.isupper, after)):
        raise TypeRuleError(f"the layout {source!r} does not have the axes of {target!r}")
    if tensor.rank != len(before):
        raise TypeRuleError(f"{name} must have rank {len(before)} to be {source}, got {tensor}")
    sizes = dict(zip(before, tensor.shape, strict=True))
    for axis, block in before.items():
        if block and not dims.may_equal(sizes[axis], block):
            raise TypeRuleError(f"axis {axis} of {source} must be {block}, got {tensor}")

    def size(axis: str) -> Dim:
        whole = sizes[axis] * before.get(axis.lower(), 1)
        return dims.ceil_divide(whole, after.get(axis.lower(), 1))

    return tensor.with_shape(block or size(axis) for axis, block in after.items())


def spatial_shape(data: TensorType, layout: str, count: int) -> Shape:
    """The `count` spatial dimensions of `data`."""
    return converted(data, layout, plain_layout(count)).shape[2:]


def with_spatial_shape(
    data: TensorType, layout: str, sizes: Shape, out_layout: str = ""
) -> TensorType:
    """`data` with other spatial dimensions, in `out_layout` if there is one."""
    plain = plain_layout(len(sizes))
    leading = converted(data, layout, plain).shape[:2]
    return converted(data.with_shape((*leading, *sizes)), plain, out_layout or layout)


def _axes(layout: str) -> dict[str, int]:
    axes = dict(layout_axes(layout))
    spelled = "".join(f"{block or ''}{axis}" for axis, block in axes.items())
    is_valid = all(axis.islower() == bool(n) and axis.upper() in axes for axis, n in axes.items())
    if spelled != layout or not is_valid:
        raise TypeRuleError(f'{layout!r} is no layout: write one like "NCHW" or "NCHW4c"')
    return axes
