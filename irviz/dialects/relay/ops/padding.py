"""Ops that add a border."""

from irviz.dialects.relay.ops.rules import Ints, require_choice, require_one_element, show
from irviz.ir import Family, Fusion, TensorType, dims, op
from irviz.ir.errors import TypeRuleError
from irviz_kernels import movement


def _padded(data: TensorType, pad_width: tuple[Ints, ...], mode: str) -> TensorType:
    are_pairs = all(isinstance(pair, tuple) and len(pair) == 2 for pair in pad_width)
    if len(pad_width) != data.rank or not are_pairs:
        raise TypeRuleError(
            f"pad_width must hold a pair for each of the {data.rank} axes of {data}, "
            f"got {show(pad_width)}"
        )
    shape = [size + sum(pair) for size, pair in zip(data.shape, pad_width, strict=True)]
    if any(dims.is_at_most(size, -1) for size in shape):
        raise TypeRuleError(f"pad_width {show(pad_width)} crops more than {data} has")
    for axis, (size, pair) in enumerate(zip(data.shape, pad_width, strict=True)):
        if size == 0 < max(pair) and mode != "constant":
            raise TypeRuleError(f"axis {axis} of {data} is empty, so {mode!r} has nothing to copy")
    return data.with_shape(shape)


@op("nn.pad", fusion=Fusion.INJECTIVE, kernel=movement.pad, family=Family.LAYOUT)
def pad(
    data: TensorType,
    pad_value: TensorType,
    *,
    pad_width: tuple[Ints, ...],
    pad_mode: str = "constant",
) -> TensorType:
    """`data` with a border of (before, after) elements on each axis. A negative width crops."""
    require_choice("pad_mode", pad_mode, "constant", "edge", "reflect")
    require_one_element("pad_value", pad_value)
    return _padded(data, pad_width, pad_mode)


@op("nn.mirror_pad", fusion=Fusion.INJECTIVE, kernel=movement.mirror_pad, family=Family.LAYOUT)
def mirror_pad(
    data: TensorType, *, mode: str = "SYMMETRIC", pad_width: tuple[Ints, ...]
) -> TensorType:
    """`data` with a mirrored border. "SYMMETRIC" repeats the edge, and "REFLECT" does not."""
    require_choice("mode", mode, "SYMMETRIC", "REFLECT")
    return _padded(data, pad_width, mode)
