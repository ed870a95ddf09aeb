"""A .pb file that holds one tensor, as ONNX's test data sets have them."""

from pathlib import Path

from google.protobuf.message import DecodeError
from onnx import TensorProto

from irviz.dialects.onnx.external import ExternalFiles
from irviz.dialects.onnx.tensors import tensor_from_onnx
from irviz.ir import Array
from irviz.ir.errors import LoadError


def read(path: Path) -> tuple[str, Array]:
    """The tensor's name, which may be empty, and its elements."""
    try:
        proto = TensorProto.FromString(path.read_bytes())
    except DecodeError:
        proto = TensorProto()
    if proto.data_type == TensorProto.UNDEFINED or proto.HasField("segment"):
        raise LoadError("it is not an ONNX tensor")
    tensor = tensor_from_onnx(proto, ExternalFiles(path))
    if tensor.missing is not None:
        raise LoadError(tensor.missing)
    return proto.name, tensor.array
