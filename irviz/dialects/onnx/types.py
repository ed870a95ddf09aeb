"""Between ONNX's TypeProto and the IR's types."""

from onnx import TensorShapeProto, TypeProto

from irviz.dialects.onnx.dtypes import dtype_from_onnx, dtype_to_onnx
from irviz.dialects.onnx.names import checked_name
from irviz.ir import (
    ANY,
    UNKNOWN,
    Dim,
    OptionalType,
    SequenceType,
    SymbolicDim,
    TensorType,
    Type,
    symbol,
)
from irviz.ir.errors import SaveError


def type_from_onnx(proto: TypeProto) -> Type:
    """The type that `proto` describes. Maps and opaque types are unknown."""
    kind = proto.WhichOneof("value")
    if kind == "sequence_type":
        return SequenceType(type_from_onnx(proto.sequence_type.elem_type))
    if kind == "optional_type":
        return OptionalType(type_from_onnx(proto.optional_type.elem_type))
    if kind not in ("tensor_type", "sparse_tensor_type"):
        return UNKNOWN
    tensor = getattr(proto, kind)
    if not tensor.elem_type:
        return UNKNOWN
    shape = map(_dim_from_onnx, tensor.shape.dim) if tensor.HasField("shape") else None
    return TensorType(shape, dtype_from_onnx(tensor.elem_type))


def type_to_onnx(type_: Type) -> TypeProto:
    """The message for `type_`: an empty one if it is unknown. A formula becomes a name."""
    proto = TypeProto()
    match type_:
        case TensorType():
            proto.tensor_type.elem_type = dtype_to_onnx(type_.dtype)
            if type_.has_rank:
                proto.tensor_type.shape.SetInParent()
                proto.tensor_type.shape.dim.extend(map(_dim_to_onnx, type_.shape))
        case SequenceType():
            proto.sequence_type.elem_type.CopyFrom(type_to_onnx(type_.element))
        case OptionalType():
            proto.optional_type.elem_type.CopyFrom(type_to_onnx(type_.element))
        case _ if type_ != UNKNOWN:
            raise SaveError(f"ONNX has no type like {type_}")
    return proto


def restate_type(proto: TypeProto, type_: Type) -> None:
    """Make `proto` describe `type_`. Its denotations stay; those of the axes, if the rank does."""
    kind, new = proto.WhichOneof("value"), type_to_onnx(type_)
    if isinstance(type_, SequenceType | OptionalType) and kind == new.WhichOneof("value"):
        restate_type(getattr(proto, kind).elem_type, type_.element)
    elif isinstance(type_, TensorType) and kind in ("tensor_type", "sparse_tensor_type"):
        old_dims, new_dims = getattr(proto, kind).shape.dim, new.tensor_type.shape.dim
        for old, dim in (
            zip(old_dims, new_dims, strict=True) if len(old_dims) == len(new_dims) else ()
        ):
            if old.denotation:
                dim.denotation = old.denotation
        # The two kinds of tensor have the same fields.
        getattr(proto, kind).ParseFromString(new.tensor_type.SerializeToString())
    else:
        proto.MergeFrom(new)


def _dim_from_onnx(dim: TensorShapeProto.Dimension) -> Dim:
    # Exporters write -1 or "?" for a size that they do not know.
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else ANY
    return ANY if dim.dim_param in ("", "?") else symbol(checked_name(dim.dim_param))


def _dim_to_onnx(dim: Dim) -> TensorShapeProto.Dimension:
    if isinstance(dim, SymbolicDim):
        return TensorShapeProto.Dimension(dim_param=str(dim))
    return TensorShapeProto.Dimension(dim_value=dim if isinstance(dim, int) else None)
