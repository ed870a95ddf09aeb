"""A function of ModelProtos as a pass."""

from collections.abc import Callable
from typing import Any

from irviz import formats
from irviz.dialects.onnx.writer import to_model
from irviz.ir import IRModule
from irviz.ir.errors import IRVizError
from irviz.passes import as_pass


def onnx_pass(
    function: Callable[[Any], Any], *, name: str | None = None
) -> Callable[[IRModule], IRModule]:
    """The pass that applies a function from ModelProto to ModelProto, such as a quantiser.

    The function may instead change the model in place and return None, or return a tuple that
    starts with the model, as `onnxsim.simplify` does.
    """
    label = name or getattr(function, "__name__", type(function).__name__)

    def run(module: IRModule) -> IRModule:
        model = to_model(module)
        result = function(model)
        result = result[0] if isinstance(result, tuple) and result else result
        if not isinstance(result, type(model) | None):
            raise IRVizError(f"{label} must return a ModelProto, not {type(result).__name__}")
        return formats.load(model if result is None else result)

    run.__name__ = str(label)
    return as_pass(run)
