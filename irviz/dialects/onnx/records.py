"""What the reader leaves in `Span.record`, so that the writer can put it back."""

from __future__ import annotations

from dataclasses import dataclass, replace

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto

from irviz.dialects.onnx.external import ExternalFiles
from irviz.ir import Attrs, Call, Expr, Function, Span, TensorData, Tuple, post_order


@dataclass(slots=True, eq=False, repr=False)
class NodeRecord:
    """A node as it was read.

    `op` is the name of the op or function called. `operands` has the tensor name of each operand:
    empty for an omitted input or a subgraph. A node of a main graph has that graph's `outline`.
    """

    proto: NodeProto
    position: int
    op: str
    attrs: Attrs
    operands: list[str]
    outputs: list[str]
    outline: GraphRecord | None = None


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

    def outline(self) -> GraphRecord:
        """This record less its nodes, which can refer to it without a cycle that holds weights."""
        constants = [member for member in self.members if isinstance(member, ConstantRecord)]
        return replace(self, members=list(constants), lineage=-1)


def record_of(expr: Expr) -> object:
    """The record that `expr` carries, if any."""
    return expr.span and expr.span.record


def tensor_name(expr: Expr) -> str:
    """The name that the file gave the value of `expr`, or the empty one."""
    return expr.span.tensor if expr.span else ""


def with_source(main: Function) -> Function:
    """`main` with the record of the model that its nodes are from, if it was built anew."""
    if record_of(main) is not None:
        return main
    records = [record_of(node) for node in post_order(main) if isinstance(node, Call)]
    outlines = {each.outline if isinstance(each, NodeRecord) else each for each in records}
    sources = [each for each in outlines if isinstance(each, GraphRecord)]
    if len(sources) != 1:
        return main
    (record,) = sources
    results = main.body.fields if isinstance(main.body, Tuple) else (main.body,)
    if record.results == list(map(tensor_name, results)):
        record = replace(record, lineage=main.lineage)
    return main.with_span(replace(main.span or Span(), record=record))


def node_name(call: Call) -> str:
    """The name by which other tools know a node, or else that of its first result."""
    record = record_of(call)
    outputs = record.outputs if isinstance(record, NodeRecord) else []
    names = call.span.name if call.span else "", tensor_name(call), *outputs
    return next(filter(None, names), f"unnamed {call.op} {call.lineage}")
