"""What the reader leaves in `Span.record`, so that the writer can put it back."""

from __future__ import annotations

from dataclasses import dataclass

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto

from irviz.dialects.onnx.external import ExternalFiles
from irviz.ir import Attrs, Expr, TensorData


@dataclass(slots=True, eq=False, repr=False)
class NodeRecord:
    """A node as it was read.

    `op` is the name of the op or function called. `operands` has the tensor name of each operand:
    empty for an omitted input or a subgraph.
    """

    proto: NodeProto
    position: int
    op: str
    attrs: Attrs
    operands: list[str]
    outputs: list[str]


@dataclass(slots=True, eq=False, repr=False)
class ConstantRecord:
    """An initializer, or the Constant node `proto`, and the data that it had."""

    position: int
    tensor: TensorData
    proto: NodeProto | None = None


@dataclass(slots=True, eq=False, repr=False)
class GraphRecord:
    """A graph as it was read.

    `shell` is its message without nodes and initializers, whose records are the `members`. A main
    graph has its `model`, and the body of a local function its `definition`. `lineage` is its
    Function's.
    """

    shell: GraphProto
    params: list[str]
    results: list[str]
    members: list[NodeRecord | ConstantRecord]
    files: ExternalFiles
    lineage: int = -1
    model: ModelProto | None = None
    definition: FunctionProto | None = None


def record_of(expr: Expr) -> object:
    """The record that `expr` carries, if any."""
    return expr.span and expr.span.record


def tensor_name(expr: Expr) -> str:
    """The name that the file gave the value of `expr`, or the empty one."""
    return expr.span.tensor if expr.span else ""
