"""One call as a NodeProto, for onnx's inference, its function bodies and ONNX Runtime."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx

from irviz.dialects.onnx.attributes import attribute_name, attribute_to_onnx
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.types import type_from_onnx, type_to_onnx
from irviz.ir import ANY, Dim, SymbolicDim, TensorType, Type, symbol
from irviz.ir.errors import SaveError, UnsupportedError
from irviz.ir.types import map_tensor_types


def node_proto(
    op_type: str,
    inputs: Sequence[object | None],
    attributes: Mapping[str, Any],
    outputs: int,
    schema: onnx.defs.OpSchema | None = None,
) -> onnx.NodeProto:
    """A node with made-up tensor names. `schema` settles the kinds that a value leaves open."""
    domain, name = split_op_name(op_type)
    node = onnx.helper.make_node(
        name,
        ["" if item is None else f"input_{n}" for n, item in enumerate(inputs)],
        [f"output_{n}" for n in range(outputs)],
        domain=domain,
    )
    declared = {} if schema is None else schema.attributes
    for key, value in attributes.items():
        kind = declared[key].type.value if key in declared else None  # type: ignore[attr-defined]
        try:
            node.attribute.append(attribute_to_onnx(attribute_name(key), value, kind))
        except SaveError as error:
            raise UnsupportedError(str(error)) from None
    return node


class Symbols:
    """Converts types. onnx has no arithmetic on dimensions, so each formula travels as a name."""

    def __init__(self) -> None:
        self._names: dict[Dim, Dim] = {}

    def to_proto(self, type_: Type) -> onnx.TypeProto:
        """`type_` as onnx writes it."""
        return type_to_onnx(_with_symbols(type_, self._name))

    def from_proto(self, proto: onnx.TypeProto) -> Type:
        """The type that `proto` describes. Names that onnx made up are unknown dimensions."""
        formulas = {name: formula for formula, name in self._names.items()}
        return _with_symbols(type_from_onnx(proto), lambda name: formulas.get(name, ANY))

    def _name(self, formula: Dim) -> Dim:
        return self._names.setdefault(formula, symbol(f"size_{len(self._names)}"))


def _with_symbols(type_: Type, replace: Callable[[Dim], Dim]) -> Type:
    def change(tensor: TensorType) -> Type:
        if not tensor.has_rank:
            return tensor
        return tensor.with_shape(replace(d) if type(d) is SymbolicDim else d for d in tensor.shape)

    return map_tensor_types(type_, change)
