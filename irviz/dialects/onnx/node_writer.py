"""From one call to a NodeProto."""

from collections.abc import Iterator, Sequence
from typing import Any

from onnx import AttributeProto, GraphProto, NodeProto

from irviz.dialects.onnx.attributes import (
    OPSET,
    OUTPUTS,
    FillTensor,
    attribute_key,
    attribute_kind,
    attribute_name,
    fill_attribute,
)
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.opsets import find_schema
from irviz.dialects.onnx.records import NodeRecord, record_of
from irviz.ir import BodyRef, Call, Constant, GlobalVar
from irviz.ir.errors import SaveError

_TENSOR_KINDS = (
    AttributeProto.TENSOR,
    AttributeProto.TENSORS,
    AttributeProto.SPARSE_TENSOR,
    AttributeProto.SPARSE_TENSORS,
)


def own_record(call: Call) -> NodeRecord | None:
    """The record of `call`, unless it was inherited from a node of another op."""
    record = record_of(call)
    name = call.op.name_hint if isinstance(call.op, GlobalVar) else getattr(call.op, "name", None)
    return record if isinstance(record, NodeRecord) and record.op == name else None


def output_count(call: Call) -> int:
    """How many outputs the node has. Unless that is one, the call's value is a tuple."""
    if isinstance(call.op, GlobalVar) and (record := own_record(call)):
        return len(record.outputs)
    return int(call.attrs.get(OUTPUTS, 1))


def own_input_count(call: Call) -> int:
    """How many operands are the node's inputs. The rest are subgraphs and what they capture."""
    bodies = [ref.operand for value in call.attrs.values() for ref in _body_refs(value)]
    return min(bodies, default=len(call.args))


def is_output_optional(call: Call, index: int) -> bool:
    """Whether the file left this output without a name."""
    record = own_record(call)
    return record is not None and record.outputs[index : index + 1] == [""]


def describe_call(node: NodeProto, call: Call, fill_tensor: FillTensor) -> None:
    """Give the empty `node` the op and attributes of `call`, and what else the file said of it."""
    record = own_record(call)
    if record is not None:
        node.CopyFrom(record.proto)
    else:
        domain, node.op_type = split_op_name(str(call.op))
        if domain:
            node.domain = domain
    if isinstance(call.op, GlobalVar):
        return
    attrs = {k: v for k, v in call.attrs.items() if k not in (OPSET, OUTPUTS)}
    for position in reversed(range(len(node.attribute))):
        attribute = node.attribute[position]
        key, kind = attribute_key(attribute.name), attribute_kind(attribute)
        is_kept = record is not None and key in attrs and attrs[key] is record.attrs[key]
        value = attrs.pop(key, None)
        if value is None and not is_kept:
            del node.attribute[position]
        elif not is_kept or (kind in _TENSOR_KINDS and value != ()):
            fill_attribute(attribute, value, kind, fill_tensor)
    for key, value in attrs.items():
        if value is not None:
            schema = find_schema(node.domain, node.op_type, call.attrs.get(OPSET))
            declared: Any = schema.attributes.get(key) if schema else None
            attribute = node.attribute.add(name=attribute_name(key))
            fill_attribute(attribute, value, int(declared.type) if declared else None, fill_tensor)


def describe_constant(
    node: NodeProto, stored: NodeProto, constant: Constant, fill_tensor: FillTensor
) -> None:
    """Make the empty `node` the Constant node that was read as `stored`."""
    node.CopyFrom(stored)
    (attribute,) = node.attribute
    if (kind := attribute_kind(attribute)) in _TENSOR_KINDS:
        fill_attribute(attribute, constant, kind, fill_tensor)


def connect(node: NodeProto, call: Call, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Set the names of the node's inputs and outputs."""
    if isinstance(call.op, GlobalVar):
        # The call has no operand for an input that the node omits.
        given = iter(inputs)
        inputs = [name and next(given) for name in node.input]
    node.input[:] = inputs
    node.output[:] = outputs


def subgraphs(node: NodeProto, call: Call) -> Iterator[tuple[BodyRef, GraphProto]]:
    """Each subgraph of `call`, and the emptied message in `node` where it belongs."""
    for attribute in node.attribute:
        value = call.attrs.get(attribute_key(attribute.name))
        if isinstance(value, BodyRef):
            attribute.g.Clear()
            yield value, attribute.g
        elif refs := _body_refs(value):
            del attribute.graphs[:]
            yield from ((ref, attribute.graphs.add()) for ref in refs)


def _body_refs(value: object) -> list[BodyRef]:
    items = value if isinstance(value, tuple) else (value,)
    refs = [item for item in items if isinstance(item, BodyRef)]
    if refs and len(refs) < len(items):
        raise SaveError("an attribute mixes subgraphs with other values")
    return refs
