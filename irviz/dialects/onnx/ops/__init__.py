"""ONNX's ops, one file per family. `declaration.py` says how to add one."""

from importlib import import_module

from irviz.dialects.onnx.ops.declaration import DECLARATIONS, Declaration
from irviz.dialects.onnx.ops.schemas import has_schema
from irviz.ir import Op

_FAMILIES = (
    "activations", "attention", "casts", "control_flow", "convolution", "creation", "elementwise",
    "indexing", "linear_algebra", "normalization", "optionals", "padding", "pooling",
    "quantization", "random", "rearranging", "recurrent", "reductions", "resize", "selection",
    "sequences", "shapes", "signal", "slicing", "strings", "vision",
    "contrib.activations", "contrib.attention", "contrib.nchwc", "contrib.normalization",
    "contrib.packed_weights", "contrib.products", "contrib.quantization",
)  # fmt: skip


def op_named(name: str) -> Op:
    """The op `name`, such as "onnx.Conv". One that nothing is known of is only a name."""
    op_type = name.removeprefix("onnx.")
    return declaration_of(op_type).as_op() if has_schema(op_type) else Op(name)


def declaration_of(op_type: str) -> Declaration:
    """How `op_type` is typed and computed. Without a declaration, its schema does both."""
    for family in _FAMILIES:
        import_module(f"{__name__}.{family}")
    return DECLARATIONS.get(op_type) or Declaration(op_type)
