"""Between ONNX's attributes and a call's. Graphs are operands, so they are not handled here."""

from collections.abc import Callable
from typing import Any

from onnx import AttributeProto, SparseTensorProto, TensorProto

from irviz.dialects.onnx.external import ExternalFiles
from irviz.dialects.onnx.sparse import SparseTensor
from irviz.dialects.onnx.tensors import (
    decode_text,
    encode_text,
    tensor_from_onnx,
    tensor_to_onnx,
)
from irviz.dialects.onnx.types import type_from_onnx, type_to_onnx
from irviz.ir import BodyRef, Constant, TensorData, Type
from irviz.ir.errors import SaveError

# What the IR adds to a call's attributes: the domain's version, and the number of results.
OPSET, OUTPUTS = "opset", "outputs"

_A = AttributeProto
_SINGLE_FIELDS: dict[int, str] = {
    _A.FLOAT: "f", _A.INT: "i", _A.STRING: "s", _A.TENSOR: "t", _A.GRAPH: "g",
    _A.SPARSE_TENSOR: "sparse_tensor", _A.TYPE_PROTO: "tp",
}  # fmt: skip
_LIST_FIELDS: dict[int, str] = {
    _A.FLOATS: "floats", _A.INTS: "ints", _A.STRINGS: "strings", _A.TENSORS: "tensors",
    _A.GRAPHS: "graphs", _A.SPARSE_TENSORS: "sparse_tensors", _A.TYPE_PROTOS: "type_protos",
}  # fmt: skip
_LIST_OF = dict(zip(_SINGLE_FIELDS, _LIST_FIELDS, strict=True))
_ITEM_OF = dict(zip(_LIST_FIELDS, _SINGLE_FIELDS, strict=True))
_KINDS = {field: kind for kind, field in (_SINGLE_FIELDS | _LIST_FIELDS).items()}

FillTensor = Callable[[TensorProto, TensorData], None]


def attribute_key(name: str) -> str:
    """An attribute's name in a call: with one more underscore if it could pass for the IR's own."""
    return name + "_" if name.rstrip("_") in (OPSET, OUTPUTS) else name


def attribute_name(key: str) -> str:
    """The inverse of `attribute_key`."""
    return key[:-1] if key.rstrip("_") in (OPSET, OUTPUTS) else key


def attribute_kind(proto: AttributeProto) -> int:
    """The attribute's type. The oldest files leave it to be told from the field that is set."""
    if proto.type:
        return proto.type
    return next((_KINDS[f.name] for f, _ in proto.ListFields() if f.name in _KINDS), _A.UNDEFINED)


def attribute_from_onnx(proto: AttributeProto, files: ExternalFiles | None = None) -> Any:
    """A number, text (bytes if not UTF-8), Constant or Type, a tuple of them, or None if empty."""
    kind = attribute_kind(proto)
    if kind in _SINGLE_FIELDS:
        return _item_from_onnx(kind, getattr(proto, _SINGLE_FIELDS[kind]), files)
    if kind not in _LIST_FIELDS:
        return None
    items = getattr(proto, _LIST_FIELDS[kind])[:]
    return tuple([_item_from_onnx(_ITEM_OF[kind], item, files) for item in items])


def attribute_to_onnx(name: str, value: Any, kind: int | None = None) -> AttributeProto:
    """The message for an attribute. `kind`, as a schema gives it, settles what `value` cannot."""
    proto = AttributeProto(name=name)
    fill_attribute(proto, value, kind, lambda into, tensor: into.CopyFrom(tensor_to_onnx(tensor)))
    return proto


def fill_attribute(proto: Any, value: Any, kind: int | None, fill_tensor: FillTensor) -> None:
    """Make `value` the content of the AttributeProto `proto`. Graphs are left empty."""
    items = value if isinstance(value, tuple) else (value,)
    item_kind = _item_kind(proto.name, items, _ITEM_OF.get(kind or 0, kind))
    for field in _KINDS:
        proto.ClearField(field)
    if isinstance(value, tuple):
        proto.type = _LIST_OF[item_kind]
        field = _LIST_FIELDS[proto.type]
    else:
        proto.type, field = item_kind, _SINGLE_FIELDS[item_kind]
    if plain := {_A.INT: int, _A.FLOAT: float, _A.STRING: encode_text}.get(item_kind):  # type: ignore[call-overload]
        if isinstance(value, tuple):
            getattr(proto, field).extend(map(plain, value))
        else:
            setattr(proto, field, plain(value))
        return
    for item in items:
        message = getattr(proto, field).add() if isinstance(value, tuple) else getattr(proto, field)
        if item_kind == _A.TYPE_PROTO:
            message.CopyFrom(type_to_onnx(item))
        elif item_kind == _A.SPARSE_TENSOR:
            fill_sparse_tensor(message, item.tensor, fill_tensor)
        elif item_kind == _A.TENSOR:
            fill_tensor(message, item.tensor)


def fill_sparse_tensor(
    proto: SparseTensorProto, tensor: SparseTensor, fill_tensor: FillTensor
) -> None:
    """Make `tensor` the content of the empty `proto`."""
    proto.dims.extend(tensor.dims)
    fill_tensor(proto.values, tensor.values)
    fill_tensor(proto.indices, tensor.indices)


def _item_from_onnx(kind: int, item: Any, files: ExternalFiles | None) -> Any:
    if kind in (_A.INT, _A.FLOAT):
        return item
    if kind == _A.STRING:
        return decode_text(item)
    if kind == _A.TENSOR:
        return Constant(tensor_from_onnx(item, files))
    if kind == _A.SPARSE_TENSOR:
        return Constant(SparseTensor(item, files or ExternalFiles()))
    return type_from_onnx(item) if kind == _A.TYPE_PROTO else item


def _item_kind(name: str, items: tuple[Any, ...], expected: int | None) -> int:
    def all_are(kind: Any) -> bool:
        return all(isinstance(item, kind) for item in items)

    if not items:
        return expected or _A.INT
    if all_are(int | float):
        return _A.INT if all_are(int) and expected != _A.FLOAT else _A.FLOAT
    if all_are(Constant):
        is_sparse = all(isinstance(item.tensor, SparseTensor) for item in items)
        return _A.SPARSE_TENSOR if is_sparse and expected != _A.TENSOR else _A.TENSOR
    for kind, python_type in ((_A.STRING, str | bytes), (_A.TYPE_PROTO, Type), (_A.GRAPH, BodyRef)):
        if all_are(python_type):
            return kind
    raise SaveError(f"ONNX has no kind of attribute that can hold {name}={items!r}")
