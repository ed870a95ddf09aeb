"""From one closed Function of ONNX calls to a GraphProto."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto

from irviz.analysis.inference import Inference
from irviz.dialects.onnx import node_writer
from irviz.dialects.onnx.as_read import graph_operands
from irviz.dialects.onnx.attributes import fill_sparse_tensor
from irviz.dialects.onnx.flattening import leaves
from irviz.dialects.onnx.model_file import has_defaults
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.records import (
    ConstantRecord,
    GraphRecord,
    NodeRecord,
    record_of,
    tensor_name,
)
from irviz.dialects.onnx.sparse import SparseTensor
from irviz.dialects.onnx.tensors import StoredTensor, describe_tensor
from irviz.dialects.onnx.types import restate_type, type_from_onnx
from irviz.ir import (
    ANY,
    UNKNOWN,
    Call,
    Constant,
    Expr,
    Function,
    SymbolicDim,
    TensorData,
    TensorType,
    Tuple,
    TupleGetItem,
    Type,
    Var,
    post_order,
)
from irviz.ir.errors import SaveError
from irviz.ir.names import NameScope


@dataclass
class WriteContext:
    """What all the graphs of a model share.

    Without `inference` the module is as it was read, and keeps every name and declared type.
    `raw_data` collects the tensors that still lack their bytes, and those bytes. `absent_files`
    are the locations that tensors without data still refer to. `dropped` says in words what the
    source had, and can no longer be true.
    """

    inference: Inference | None
    raw_data: list[tuple[TensorProto, memoryview]] = field(default_factory=list)
    absent_files: set[str] = field(default_factory=set)
    node_names: NameScope = field(default_factory=NameScope)
    had_external_data: bool = False
    dropped: list[str] = field(default_factory=list)

    def fill_tensor(self, proto: TensorProto, tensor: TensorData) -> None:
        """Describe `tensor` in `proto`."""
        if (raw := describe_tensor(proto, tensor)) is not None:
            self.raw_data.append((proto, raw))
            self.had_external_data |= isinstance(tensor, StoredTensor) and tensor.is_external
        self.absent_files.update(e.value for e in proto.external_data if e.key == "location")


def results_of(body: Expr) -> list[Expr]:
    """The graph outputs that a function's body stands for."""
    results: list[Expr] = []
    for leaf in leaves(body):
        count = node_writer.output_count(leaf) if isinstance(leaf, Call) else 1
        results += [leaf] if count == 1 else [TupleGetItem(leaf, i) for i in range(count)]
    return results


class GraphWriter:
    """Writes `function` into the empty `graph`. A subgraph is given the `outer` graph's names."""

    def __init__(
        self,
        context: WriteContext,
        function: Function,
        graph: GraphProto,
        outer: NameScope | None = None,
    ) -> None:
        self._context = context
        self._function = function
        self._graph = graph
        self._is_main = outer is None
        record = record_of(function)
        self._record = record if isinstance(record, GraphRecord) else None
        self._scope = NameScope(outer if outer and context.inference else ())
        self._names: dict[Hashable, str] = {}
        self._results = results_of(function.body)

    def write(self, captured: Sequence[str] = (), result_types: Sequence[Type] = ()) -> None:
        """`captured` names the last parameters. `result_types` is used in place of inference's."""
        params = self._function.params
        inputs = params[: len(params) - len(captured)]
        self._names.update(zip(params[len(inputs) :], captured, strict=True))
        if self._record is not None:
            self._graph.CopyFrom(self._record.shell)
        order = _in_file_order([*self._function.unused, *self._results])
        for param in inputs:
            self._names[param] = self._scope.claim(param.name_hint or "input")
        defaults = self._name_defaults(order) if self._is_main else []
        outputs = self._name_outputs() if self._context.inference else []
        self._name_values(order)
        constants = {self._names[node]: node for node in order if _is_initializer(node)}
        for constant in sorted(constants.values(), key=_position):
            assert isinstance(constant, Constant)
            self._write_initializer(constant)
        for node in order:
            if isinstance(node, Call | Constant) and not _is_initializer(node):
                self._write_node(node)
        if self._context.inference:
            self._write_interface(inputs, defaults, outputs, order, result_types)

    def _name_defaults(self, order: Sequence[Expr]) -> list[Constant]:
        """One constant for each input with a default. A pass may have made copies of it."""
        firsts: dict[str, Constant] = {}
        for node in order:
            if isinstance(node, Constant) and node.input_name:
                first = firsts.setdefault(node.input_name, node)
                self._names[node] = self._names.get(first) or self._scope.claim(node.input_name)
        return list(firsts.values())

    def _name_outputs(self) -> list[str]:
        """The names of the outputs. A value that cannot take the name will be copied to it."""
        wanted = [tensor_name(r) or getattr(r, "name_hint", "") for r in self._results]
        if self._has_own_outputs() and self._record is not None:
            wanted = self._record.results
        names: list[str] = []
        for position, (result, name) in enumerate(zip(self._results, wanted, strict=True)):
            is_input = isinstance(result, Var | Constant) and self._names.get(result) == name
            if not (self._is_main and is_input and name not in names):
                number = f"_{position}" if len(wanted) > 1 else ""
                name = self._scope.claim(name or f"output{number}")
                if not isinstance(result, Var) and (self._is_main or not _is_initializer(result)):
                    self._names.setdefault(_key(result), name)
            names.append(name)
        return names

    def _has_own_outputs(self) -> bool:
        """Whether this is the file's graph after passes, rather than a piece of it."""
        record = self._record
        return (
            record is not None
            and record.lineage == self._function.lineage
            and len(record.results) == len(self._results)
        )

    def _name_values(self, order: list[Expr]) -> None:
        # The file's names go first, so that no invented name can displace one.
        for node in order:
            is_tuple = isinstance(node, Call) and node_writer.output_count(node) != 1
            is_tensor = isinstance(node, Call | Constant | TupleGetItem) and not is_tuple
            if is_tensor and (name := tensor_name(node)) and _key(node) not in self._names:
                self._names[_key(node)] = self._scope.claim(name)
        for node in order:
            if isinstance(node, Constant) and node not in self._names:
                self._names[node] = self._scope.claim("constant")
        used = {_key(node) for node in order if isinstance(node, TupleGetItem)}
        for call in order:
            if not isinstance(call, Call):
                continue
            stem = (call.span and call.span.name) or split_op_name(_callee_name(call))[1]
            for index, key in enumerate(_output_keys(call)):
                if key not in self._names:
                    is_omitted = key not in used and node_writer.is_output_optional(call, index)
                    name = "" if is_omitted else self._scope.claim(f"{stem}_output_{index}")
                    self._names[key] = name

    def _name(self, value: Expr) -> str:
        if isinstance(value, Tuple) and not value.fields:
            return ""
        if (name := self._names.get(_key(value))) is not None:
            return name
        if isinstance(value, Var):
            raise SaveError(f"%{value.name_hint} is used, but is no parameter of its function")
        raise SaveError("an ONNX op is given a tuple, or a field of what is no tuple")

    def _write_initializer(self, constant: Constant) -> None:
        if isinstance(constant.tensor, SparseTensor):
            sparse = self._graph.sparse_initializer.add()
            fill_sparse_tensor(sparse, constant.tensor, self._context.fill_tensor)
            proto = sparse.values
        else:
            proto = self._graph.initializer.add()
            self._context.fill_tensor(proto, constant.tensor)
        proto.name = self._names[constant]

    def _write_node(self, expr: Call | Constant) -> None:
        node, record = self._graph.node.add(), record_of(expr)
        if isinstance(expr, Call):
            self._write_call(node, expr)
        elif isinstance(record, ConstantRecord) and record.proto is not None:
            node_writer.describe_constant(node, record.proto, expr, self._context.fill_tensor)
            node.output[0] = self._names[expr]
        if self._context.inference and expr.span and expr.span.name:
            node.name = self._context.node_names.claim(expr.span.name)

    def _write_call(self, node: NodeProto, call: Call) -> None:
        node_writer.describe_call(node, call, self._context.fill_tensor)
        if self._context.inference:
            inputs = list(map(self._name, call.args[: node_writer.own_input_count(call)]))
            node_writer.connect(node, call, inputs, [self._names[k] for k in _output_keys(call)])
            self._drop_stale_sharding(node)
        for ref, graph in node_writer.subgraphs(node, call):
            body, *captured = call.args[ref.operand : ref.operand + 1 + ref.captures]
            if not isinstance(body, Function):
                raise SaveError(f"operand {ref.operand} of {call.op} must be a function")
            writer = GraphWriter(self._context, body, graph, self._scope)
            writer.write(list(map(self._name, captured)))

    def _drop_stale_sharding(self, node: NodeProto) -> None:
        for configuration in getattr(node, "device_configurations", ()):
            for spec in configuration.sharding_spec[:]:
                if spec.tensor_name not in (*node.input, *node.output):
                    self._context.dropped.append(f"a node's sharding of {spec.tensor_name!r}")
                    configuration.sharding_spec.remove(spec)

    def _write_interface(
        self,
        params: Sequence[Var],
        defaults: Sequence[Constant],
        outputs: Sequence[str],
        order: Sequence[Expr],
        result_types: Sequence[Type],
    ) -> None:
        """Declare inputs, outputs and value_info anew, with the file's notes on those it had."""
        graph, inference = self._graph, self._context.inference
        assert inference is not None
        shell = self._record.shell if self._record else GraphProto()
        stored = {info.name: info for info in (*shell.value_info, *shell.output, *shell.input)}
        for part in ("input", "output", "value_info", "quantization_annotation"):
            graph.ClearField(part)
        graph.name = graph.name or ("main" if self._is_main else "body")
        # A caller may go by position, so a default stays before the parameter that it preceded.
        positions = {info.name: position for position, info in enumerate(shell.input)}
        inputs: list[Expr] = [*params, *defaults]
        if defaults and all(self._names[node] in positions for node in inputs):
            inputs.sort(key=lambda node: positions[self._names[node]])
        for node in inputs:
            graph.input.append(_value_info(self._names[node], inference.type(node), stored))
        keeps_names = all(p.span and p.span.declared == p.type_annotation for p in params)
        types = result_types or list(map(inference.type, self._results))
        for result, name, type_ in zip(self._results, outputs, types, strict=True):
            if self._name(result) != name:
                graph.node.add(op_type="Identity", input=[self._name(result)], output=[name])
            if name in stored and self._has_own_outputs():
                type_ = _completed(type_, type_from_onnx(stored[name].type), keeps_names)
            graph.output.append(_value_info(name, type_, stored))
        declared = {*outputs, *map(self._name, defaults)}
        for node in order:
            name, type_ = self._names.get(_key(node), ""), inference.type(node)
            was_declared = name in stored or (node.span and node.span.declared and type_ != UNKNOWN)
            if was_declared and name and name not in declared and not isinstance(node, Var):
                declared.add(name)
                graph.value_info.append(_value_info(name, type_, stored))
        self._write_quantisation_notes(shell)
        self._note_lost_defaults()

    def _note_lost_defaults(self) -> None:
        """A user's rewrite can take the last user of such an input, and so the input, away."""
        record, span = self._record, self._function.span
        if not (record and record.model and span and self._has_own_outputs()):
            return
        if has_defaults(record.model):
            known = {
                *record.params,
                *span.frozen_inputs,
                *(each.name for each in self._graph.input),
            }
            lost = [info.name for info in record.shell.input if info.name not in known]
            self._context.dropped += [f"the input {name!r}" for name in lost]

    def _write_quantisation_notes(self, shell: GraphProto) -> None:
        """Those of the tensors that stay. No node need use a scale, so it may have to come back."""
        notes = [note for note in shell.quantization_annotation if note.tensor_name in self._scope]
        initializers = {
            member.tensor.proto.name: member.tensor
            for member in (self._record.members if notes and self._record else ())
            if isinstance(member, ConstantRecord) and isinstance(member.tensor, StoredTensor)
        }
        for note in notes:
            names = [entry.value for entry in note.quant_parameter_tensor_names]
            absent = [name for name in dict.fromkeys(names) if name not in self._scope]
            if not all(name in initializers for name in absent):
                self._context.dropped.append(f"the quantisation annotation of {note.tensor_name!r}")
                continue
            for name in absent:
                self._context.fill_tensor(self._graph.initializer.add(), initializers[name])
                self._scope.claim(name)
            self._graph.quantization_annotation.append(note)


def _key(value: Expr) -> Hashable:
    """What a name is given to. Every TupleGetItem of one output shares it."""
    return (value.tuple_value, value.index) if isinstance(value, TupleGetItem) else value


def _output_keys(call: Call) -> list[Hashable]:
    count = node_writer.output_count(call)
    return [call] if count == 1 else [(call, index) for index in range(count)]


def _callee_name(call: Call) -> str:
    return getattr(call.op, "name_hint", None) or str(call.op)


def _is_initializer(node: Expr) -> bool:
    if not isinstance(node, Constant):
        return False
    record = record_of(node)
    is_as_read = isinstance(record, ConstantRecord) and record.tensor is node.tensor
    return not (is_as_read and record.proto is not None)  # type: ignore[attr-defined]


def _position(node: Expr) -> float:
    record = record_of(node)
    return record.position if isinstance(record, NodeRecord | ConstantRecord) else float("inf")


def _in_file_order(roots: Sequence[Expr]) -> list[Expr]:
    """Operands first, and otherwise as in the file. A new node comes just before its first user."""
    nodes = post_order(roots, children=graph_operands)
    return post_order(sorted(nodes, key=_position), children=graph_operands)


def _completed(inferred: Type, declared: Type, keeps_names: bool) -> Type:
    """An output's type, with the file's word where inference has none and it cannot be stale."""
    if inferred == UNKNOWN:
        return declared
    if not (isinstance(inferred, TensorType) and isinstance(declared, TensorType)):
        return inferred
    if not declared.has_rank or (inferred.has_rank and inferred.rank != declared.rank):
        return inferred
    names = [d if keeps_names and isinstance(d, SymbolicDim) else ANY for d in declared.shape]
    pairs = zip(inferred.known_shape or [ANY] * declared.rank, names, strict=True)
    return inferred.with_shape(name if dim == ANY else dim for dim, name in pairs)


def _value_info(name: str, type_: Type, stored: dict[str, ValueInfoProto]) -> ValueInfoProto:
    info = ValueInfoProto(name=name)
    if name in stored:
        info.CopyFrom(stored[name])
    if type_ != UNKNOWN and type_ != type_from_onnx(info.type):
        restate_type(info.type, type_)
    return info
