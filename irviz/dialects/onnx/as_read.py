"""Tells whether a function still is what the reader made, and so can be written as it was."""

from collections.abc import Sequence

from irviz.dialects.onnx.records import (
    ConstantRecord,
    GraphRecord,
    NodeRecord,
    record_of,
    tensor_name,
)
from irviz.dialects.onnx.types import type_from_onnx
from irviz.ir import (
    UNKNOWN,
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    IRModule,
    Op,
    Tuple,
    TupleGetItem,
    Var,
    post_order,
)
from irviz.ir.defaults import defaults_in


def graph_operands(node: Expr) -> Sequence[Expr]:
    """The children of `node` that belong to its own graph: no callee and no subgraph."""
    if isinstance(node, Call):
        return [arg for arg in node.args if not isinstance(arg, Function)]
    return node.children


def is_model_as_read(module: IRModule) -> bool:
    """Whether `main` is a model's graph, unchanged but for inferred types."""
    main = module["main"]
    record = record_of(main)
    if not isinstance(record, GraphRecord) or record.model is None:
        return False
    # Not the types in the spans: make_static brings those up to date.
    declared = {info.name: type_from_onnx(info.type) for info in record.shell.input}
    has_same_inputs = all(p.type_annotation == declared.get(p.name_hint) for p in main.params)
    has_same_inputs &= all(
        default.span and declared.get(default.input_name) in (UNKNOWN, default.span.declared)
        for default in defaults_in(main)
    )
    return has_same_inputs and is_as_read(main, module)


def calls_function_as_read(call: Call, module: IRModule) -> bool:
    """Whether `call` is a file's call of a local function that has not changed since."""
    record = record_of(call)
    return (
        isinstance(call.op, GlobalVar)
        and isinstance(record, NodeRecord)
        and record.op == call.op.name_hint
        and len(record.operands) == len(call.args)
        and call.op in module
        and is_as_read(module[call.op], module)
    )


def is_as_read(function: Function, module: IRModule) -> bool:
    """Whether every node of `function` has the name, op, attributes and operands in its record."""
    record = record_of(function)
    if not isinstance(record, GraphRecord):
        return False
    results = function.body.fields if isinstance(function.body, Tuple) else (function.body,)
    if record.params != [param.name_hint for param in function.params]:
        return False
    if record.results != list(map(tensor_name, results)):
        return False
    nodes = post_order([*function.unused, *results], children=graph_operands)
    stored = [record_of(node) for node in nodes if isinstance(node, Call | Constant)]
    params = set(function.params)
    # Inlining brings in nodes that are as they were read, but from another graph.
    return sorted(map(id, stored)) == sorted(map(id, record.members)) and all(
        node in params if isinstance(node, Var) else _is_node_as_read(node, module)
        for node in nodes
    )


def _is_node_as_read(node: Expr, module: IRModule) -> bool:
    record = record_of(node)
    match node:
        case Constant():
            return isinstance(record, ConstantRecord) and record.tensor is node.tensor
        case Tuple():
            return not node.fields
        case TupleGetItem():
            source = record_of(node.tuple_value)
            names = source.outputs if isinstance(source, NodeRecord) else []
            return names[node.index : node.index + 1] == [tensor_name(node)]
        case Call() if isinstance(record, NodeRecord):
            if isinstance(node.op, Op):
                is_same = node.op.name == record.op
            else:
                is_same = calls_function_as_read(node, module)
            return (
                is_same
                and (node.span and node.span.name) == record.proto.name
                and (len(record.outputs) != 1 or record.outputs == [tensor_name(node)])
                and (node.attrs is record.attrs or node.attrs == record.attrs)
                and record.operands == list(map(tensor_name, node.args))
                and all(is_as_read(arg, module) for arg in node.args if isinstance(arg, Function))
            )
    return False
