"""From one ONNX graph to one closed Function."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, ValueInfoProto

from irviz.dialects.onnx import local_functions
from irviz.dialects.onnx.attributes import (
    OPSET,
    OUTPUTS,
    attribute_from_onnx,
    attribute_key,
    attribute_kind,
)
from irviz.dialects.onnx.external import ExternalFiles
from irviz.dialects.onnx.names import (
    canonical_domain,
    checked_name,
    describe_node,
    op_name,
    opset_versions,
)
from irviz.dialects.onnx.ordering import dependency_order
from irviz.dialects.onnx.records import ConstantRecord, GraphRecord, NodeRecord, record_of
from irviz.dialects.onnx.sources import with_source
from irviz.dialects.onnx.sparse import SparseTensor
from irviz.dialects.onnx.tensors import tensor_from_onnx
from irviz.dialects.onnx.types import type_from_onnx
from irviz.ir import (
    UNKNOWN,
    Attrs,
    BodyRef,
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    IRModule,
    Op,
    Span,
    TensorData,
    Tuple,
    TupleGetItem,
    Type,
    Var,
)
from irviz.ir.attrs import NO_ATTRS
from irviz.ir.errors import LoadError
from irviz.ir.names import NameScope
from irviz.ir.operator import find_op

_CONSTANT_DTYPES = {
    "value_float": np.float32, "value_floats": np.float32, "value_int": np.int64,
    "value_ints": np.int64, "value_string": object, "value_strings": object,
}  # fmt: skip


@dataclass
class ReadContext:
    """What all the graphs of a model share. `module` collects the local functions' copies.

    With `has_defaults`, an initializer that is listed among the inputs can be fed.
    """

    files: ExternalFiles
    definitions: Mapping[local_functions.FunctionKey, FunctionProto] = field(default_factory=dict)
    module: IRModule = field(default_factory=IRModule)
    function_names: NameScope = field(default_factory=NameScope)
    ops: dict[tuple[str, str], Op] = field(default_factory=dict)
    copied_nodes: int = 0
    has_defaults: bool = True


class GraphReader:
    """Reads one graph, and leaves its message without nodes and initializers.

    A name that the graph uses and does not define is `captured`, and becomes a last parameter.
    """

    def __init__(self, context: ReadContext, opsets: Mapping[str, int], depth: int = 0) -> None:
        local_functions.check_call_depth(depth - 1)
        self._context = context
        self._opsets = opsets
        self._depth = depth
        self._values: dict[str, Expr] = {}
        self._declared: dict[str, Type] = {}
        self._used: set[str] = set()
        self._leaves: dict[Expr, None] = {}
        self._members: list[NodeRecord | ConstantRecord] = []
        self._bodies: dict[int, dict[int, Function]] = {}
        self._callees: dict[int, GlobalVar] = {}
        self._ops: dict[str, Op] = {}
        self._plain_attrs: dict[tuple[Any, ...], Attrs] = {}
        self.captured: dict[str, Var] = {}

    def read(
        self, graph: GraphProto, weights: Mapping[int, memoryview] | None = None
    ) -> tuple[Function, GraphRecord]:
        """The graph as a function, and its record. `weights` is `parse_model_file`'s."""
        self._declare([*graph.value_info, *graph.output, *graph.input])
        self._read_initializers(graph, weights or {})
        nodes = [self._parse(proto, position) for position, proto in enumerate(graph.node)]
        params = self._read_inputs(graph)
        for position in dependency_order(nodes, self._values):
            self._build(nodes[position])
        names = [checked_name(output.name) for output in graph.output]
        results = [self._value(name) for name in names]
        used = {self._values[name] for name in self._used}
        params += self.captured.values()
        for part in ("node", "initializer", "sparse_initializer"):
            graph.ClearField(part)
        param_names = [param.name_hint for param in params]
        record = GraphRecord(graph, param_names, names, self._members, self._context.files)
        function = Function(
            params,
            results[0] if len(results) == 1 else Tuple(results),
            span=Span(checked_name(graph.name), record=record),
            unused=[leaf for leaf in self._leaves if leaf not in used],
        )
        record.lineage = function.lineage
        return function, record

    def _declare(self, infos: list[ValueInfoProto]) -> None:
        types: dict[bytes, Type] = {}
        for info in infos:
            key = info.type.SerializeToString()
            if key not in types:
                types[key] = type_from_onnx(info.type)
            if types[key] is not UNKNOWN:
                self._declared[info.name] = types[key]

    def _read_initializers(self, graph: GraphProto, weights: Mapping[int, memoryview]) -> None:
        files = self._context.files
        tensors: list[tuple[str, TensorData]] = [
            (proto.name, tensor_from_onnx(proto, files, weights.get(position)))
            for position, proto in enumerate(graph.initializer)
        ]
        tensors += [(p.values.name, SparseTensor(p, files)) for p in graph.sparse_initializer]
        for position, (name, tensor) in enumerate(tensors):
            if checked_name(name) in self._values:
                raise LoadError(f"two initializers are named {name!r}")
            self._members.append(record := ConstantRecord(position, tensor))
            self._define(name, Constant(tensor, Span(tensor=name, record=record)))

    def _read_inputs(self, graph: GraphProto) -> list[Var]:
        params: dict[str, Var] = {}
        for info in graph.input:
            name = checked_name(info.name)
            if name in params:
                raise LoadError(f"two inputs are named {name!r}")
            default = self._values.get(name)
            if not isinstance(default, Constant):
                params[name] = self._parameter(name)
            elif self._context.has_defaults and not self._depth:
                default.tensor.is_default = True
                span = Span(
                    tensor=name, declared=self._declared.get(name), record=record_of(default)
                )
                del self._leaves[default]
                self._define(name, default.with_span(span))
        return list(params.values())

    def _parameter(self, name: str) -> Var:
        # Only the main graph has no caller to give an untyped parameter its type.
        declared = self._declared.get(name, None if self._depth else UNKNOWN)
        self._values[name] = param = Var(name, declared, Span(tensor=name, declared=declared))
        return param

    def _define(self, name: str, value: Expr) -> None:
        self._values[name] = value
        self._leaves[value] = None

    def _value(self, name: str) -> Expr:
        if not name:
            return Tuple([])
        self._used.add(name)
        if name not in self._values:
            self.captured[name] = self._parameter(checked_name(name))
        return self._values[name]

    def _parse(self, proto: NodeProto, position: int) -> NodeRecord:
        """All that can be read of a node before its operands are built."""
        node = NodeRecord(proto, position, "", NO_ATTRS, proto.input[:], proto.output[:])
        for names in (node.operands, node.outputs):
            while names and not names[-1]:
                names.pop()
        definitions = self._context.definitions
        try:
            if definitions and (definition := definitions.get(local_functions.callee_key(proto))):
                self._parse_function_call(node, definition)
            else:
                self._parse_op_call(node)
        except LoadError as error:
            raise LoadError(f"in {describe_node(proto)}, {error}") from None
        return node

    def _parse_op_call(self, node: NodeRecord) -> None:
        proto = node.proto
        key = domain, _ = proto.domain, proto.op_type
        if (op := self._context.ops.get(key)) is None:
            name = op_name(*key)
            op = self._context.ops[key] = find_op(name) or Op(name)
        node.op = op.name
        self._ops[op.name] = op
        attrs: dict[str, Any] = {}
        for attribute in proto.attribute[:]:
            name = attribute_key(checked_name(attribute.name))
            if name in attrs:
                raise LoadError(f"two attributes are named {name!r}")
            kind = attribute_kind(attribute)
            if kind == AttributeProto.GRAPH:
                attrs[name] = self._parse_body(node, attribute.g)
            elif kind == AttributeProto.GRAPHS:
                attrs[name] = tuple([self._parse_body(node, graph) for graph in attribute.graphs])
            else:
                attrs[name] = attribute_from_onnx(attribute, self._context.files)
        is_plain = not attrs
        if (version := self._opsets.get(canonical_domain(domain))) is not None:
            attrs[OPSET] = version
        if len(node.outputs) != 1:
            attrs[OUTPUTS] = len(node.outputs)
        # Most nodes have no attributes of their own. Shared, theirs are hashed only once.
        shared = self._plain_attrs if is_plain else {}
        form = version, len(node.outputs)
        node.attrs = shared[form] = shared.get(form) or Attrs(attrs)

    def _parse_body(self, node: NodeRecord, graph: GraphProto) -> BodyRef:
        reader = GraphReader(self._context, self._opsets, self._depth + 1)
        operand = len(node.operands)
        self._bodies.setdefault(node.position, {})[operand] = reader.read(graph)[0]
        node.operands += ["", *reader.captured]
        return BodyRef(operand, len(reader.captured))

    def _parse_function_call(self, node: NodeRecord, definition: FunctionProto) -> None:
        opsets = {**self._opsets, **opset_versions(definition.opset_import)}
        reader = GraphReader(self._context, opsets, self._depth + 1)
        graph = local_functions.specialised(definition, node.proto)
        # A subgraph that is passed on as an attribute multiplies in ways that only copying shows.
        self._context.copied_nodes += sum(1 for _ in local_functions.all_nodes(graph.node))
        local_functions.check_node_count(self._context.copied_nodes)
        node.op = self._context.function_names.claim(checked_name(definition.name))
        _name_random_nodes(graph, node.op)
        function, record = reader.read(graph)
        for name in reader.captured:
            raise LoadError(f"the function uses the tensor {name!r}, which nothing gives")
        record.definition = definition
        node.operands = list(filter(None, node.operands))
        node.outputs += [""] * (len(definition.output) - len(node.outputs))
        self._context.module[node.op] = function
        self._callees[node.position] = self._context.module.get_global_var(node.op)

    def _build(self, node: NodeRecord) -> None:
        args = [self._value(name) for name in node.operands]
        for operand, body in self._bodies.get(node.position, {}).items():
            args[operand] = body
        name = checked_name(node.proto.name)
        self._members.append(node)
        callee = self._callees.get(node.position) or self._ops[node.op]
        if len(node.outputs) == 1:
            (tensor,) = node.outputs
            declared = self._declared.get(tensor)
            if node.op == "onnx.Constant" and not args and (data := _constant_data(node.attrs)):
                self._members[-1] = record = ConstantRecord(node.position, data, node.proto)
                self._define(tensor, Constant(data, Span(name, 0, 0, tensor, declared, record)))
            else:
                span = with_source(Span(name, 0, 0, tensor, declared, node), node.proto)
                self._define(tensor, Call(callee, args, node.attrs, span=span))
            return
        call = Call(callee, args, node.attrs, span=with_source(Span(name, record=node), node.proto))
        if not any(node.outputs):
            self._leaves[call] = None
        for index, tensor in enumerate(node.outputs):
            if tensor:
                span = Span(name, tensor=tensor, declared=self._declared.get(tensor))
                self._define(tensor, TupleGetItem(call, index, with_source(span, node.proto)))


def _name_random_nodes(graph: GraphProto, function_name: str) -> None:
    """A random node is seeded by its name, and each copy of a function must draw its own."""
    for node in local_functions.all_nodes(graph.node):
        op = find_op(op_name(node.domain, node.op_type))
        if op is not None and (op.is_random or op.random_switch is not None):
            node.name = f"{function_name}/{checked_name(node.name) or node.op_type}"


def _constant_data(attrs: Attrs) -> TensorData | None:
    """The value of a Constant node, or None if the node is not as the standard has it."""
    names = [name for name in attrs if name != OPSET]
    if len(names) != 1:
        return None
    value = attrs[names[0]]
    if isinstance(value, Constant):
        return value.tensor
    dtype = _CONSTANT_DTYPES.get(names[0])
    kind = {np.float32: float, np.int64: int}.get(dtype, str | bytes)  # type: ignore[arg-type]
    items = value if isinstance(value, tuple) else (value,)
    if dtype is None or not all(isinstance(item, kind) for item in items):
        return None
    return TensorData.of(np.array(value, dtype))
