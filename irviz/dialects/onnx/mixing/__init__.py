"""ONNX models that are precise in some nodes and lowered in the others, for `irviz.repair`."""

from irviz.dialects.onnx.flattening import flattened
from irviz.dialects.onnx.mixing.naming import distinctly_named
from irviz.dialects.onnx.mixing.narrow_floats import NarrowFloats
from irviz.dialects.onnx.mixing.splicing import Splicing
from irviz.ir import IRModule
from irviz.precision.lowering import Lowering


def lowering_to(original: IRModule, target: IRModule | str) -> Lowering:
    """From `original` to a dtype, or to its quantised version."""
    main, new_names = distinctly_named(flattened(original, keep_local_functions=False))
    named = IRModule({"main": main})
    lowering: Lowering
    if isinstance(target, str):
        lowering = NarrowFloats(named, target)
    else:
        lowering = Splicing(
            named, IRModule({"main": flattened(target, keep_local_functions=False)})
        )
    lowering.new_names = new_names
    return lowering
