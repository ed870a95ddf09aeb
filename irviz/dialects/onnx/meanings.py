"""Whether a node computes the same under two opsets."""

from collections.abc import Callable

from irviz.dialects.onnx.attributes import OPSET
from irviz.dialects.onnx.names import OP_PREFIX
from irviz.dialects.onnx.ops.schemas import implied_attributes
from irviz.dialects.onnx.opsets import fits_version
from irviz.ir import Call, Expr, TensorType, Type

# Before opset 13 these flatten all the axes from `axis` on, which for the last one is no change.
_FLATTENING = ("Softmax", "LogSoftmax", "Hardmax")


def means_the_same(old: Call, new: Call, type_of: Callable[[Expr], Type]) -> bool:
    """The two calls are alike but for their opset. `type_of` types the operands of `new`."""
    if fits_version(old, new.attrs.get(OPSET)) and fits_version(new, old.attrs.get(OPSET)):
        return True
    op_type = str(new.op).removeprefix(OP_PREFIX)
    if op_type in _FLATTENING and new.args:
        type_ = type_of(new.args[0])
        rank = len(type_.known_shape or ()) if isinstance(type_, TensorType) else 0
        return all(_axis(call) in (-1, rank - 1) for call in (old, new))
    # Opset 20 only renamed its linear and cubic modes.
    return op_type == "GridSample" and new.attrs.get("mode", "nearest") == "nearest"


def _axis(call: Call) -> object:
    return call.attrs.get("axis", implied_attributes(str(call.op), call.attrs).get("axis"))
