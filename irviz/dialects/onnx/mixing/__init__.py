"""ONNX models that are precise in some nodes and lowered in the others, for `irviz.repair`."""

from irviz.dialects.onnx.flattening import flattened
from irviz.dialects.onnx.mixing.narrow_floats import NarrowFloats
from irviz.dialects.onnx.mixing.splicing import Splicing
from irviz.ir import IRModule
from irviz.precision.lowering import Lowering


def lowering_to(original: IRModule, target: IRModule | str) -> Lowering:
    """From `original` to a dtype, or to its quantised version."""
    if isinstance(target, str):
        return NarrowFloats(_inlined(original), target)
    return Splicing(_inlined(original), _inlined(target))


def _inlined(module: IRModule) -> IRModule:
    return IRModule({"main": flattened(module, keep_local_functions=False)})
