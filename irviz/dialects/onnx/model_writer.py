"""From a module to a ModelProto whose tensors still lack their raw bytes."""

import warnings
from collections.abc import Iterable

from onnx import FunctionProto, GraphProto, ModelProto, TensorProto, TypeProto, helper

from irviz.analysis.inference import Inference
from irviz.dialects.onnx.as_read import is_model_as_read
from irviz.dialects.onnx.external import ExternalFiles
from irviz.dialects.onnx.flattening import flattened
from irviz.dialects.onnx.graph_writer import GraphWriter, WriteContext
from irviz.dialects.onnx.local_functions import FunctionKey, all_nodes, callee_key, function_key
from irviz.dialects.onnx.lowering import lowered
from irviz.dialects.onnx.model_file import DEFAULTS_IR_VERSION
from irviz.dialects.onnx.names import canonical_domain, opset_versions
from irviz.dialects.onnx.opsets import is_onnx_call, target_opsets
from irviz.dialects.onnx.records import GraphRecord, record_of, with_source
from irviz.dialects.onnx.tensors import tensor_from_onnx
from irviz.ir import Call, Function, IRModule, Op, post_order
from irviz.ir.defaults import defaults_in, with_defaults
from irviz.ir.errors import SaveError
from irviz.ir.wording import listed
from irviz.text import locate

_FUNCTIONS_IR_VERSION = 8


def draft_model(module: IRModule) -> tuple[ModelProto, WriteContext]:
    """The model for `module`, and the context that holds the bytes of its tensors."""
    module = module.copy()
    module["main"] = main = with_source(module["main"])
    model = ModelProto()
    records = [record_of(function) for _, function in module.items()]
    graphs = [record for record in records if isinstance(record, GraphRecord)]
    record = record_of(main)
    if isinstance(record, GraphRecord) and record.model is not None:
        model.CopyFrom(record.model)
        model.ClearField("graph")
    else:
        model.producer_name = "irviz"
    if is_model_as_read(module):
        context = WriteContext(None)
        GraphWriter(context, main, model.graph).write()
    else:
        try:
            context = _write_changed(module, model)
        except (ValueError, OverflowError) as error:
            # Protobuf's refusal of a number past 64 bits, or of a name that is not Unicode text.
            raise SaveError(f"ONNX cannot hold one of its numbers or names: {error}") from error
        _keep_called_functions(model, [graph.definition for graph in graphs if graph.definition])
        _raise_ir_version(model)
    if graphs:
        _take_in_function_tensors(model, graphs[0].files, context)
    return model, context


def _write_changed(module: IRModule, model: ModelProto) -> WriteContext:
    module["main"] = main = with_defaults(defaults_in(module["main"]), flattened(module))
    imported = opset_versions(model.opset_import)
    calls = [node for node in post_order(main) if isinstance(node, Call)]
    _refuse_unknown_ops(calls, main)
    opsets = target_opsets(calls, imported)
    inference = _inferred(main, module)
    function, result_types = lowered(main, inference, opsets)
    if function is not main:
        inference = _inferred(function, module)
    context = WriteContext(inference)
    GraphWriter(context, function, model.graph).write(result_types=result_types)
    _warn_of_untyped(model.graph)
    if model.training_info:
        # It describes the graph as it was, by name.
        context.dropped.insert(0, "its training_info")
        model.ClearField("training_info")
    if context.dropped:
        message = f"the model has changed, so it is saved without {listed(context.dropped)}"
        warnings.warn(message, stacklevel=2)
    domains = {canonical_domain(node.domain) for node in all_nodes(model.graph.node)}
    for domain in sorted((domains | {""}) - imported.keys()):
        model.opset_import.add(domain=domain, version=opsets.get(domain, 1))
    return context


def _refuse_unknown_ops(calls: Iterable[Call], main: Function) -> None:
    for call in calls:
        if isinstance(call.op, Op) and not (call.op.is_known or is_onnx_call(call)):
            raise SaveError(
                f"{locate(call, main)} cannot be saved as ONNX: "
                "irviz does not know this op, or not with these attributes"
            )


def _is_typed(type_: TypeProto) -> bool:
    kind = type_.WhichOneof("value")
    return type_.tensor_type.HasField("shape") if kind == "tensor_type" else kind is not None


def _warn_of_untyped(graph: GraphProto) -> None:
    names = [info.name for info in (*graph.input, *graph.output) if not _is_typed(info.type)]
    if names:
        warnings.warn(
            f"the type or rank of {', '.join(map(repr, names))} is not known, so other tools may "
            "refuse the saved model. Declare it in the value_info of the model that it came from",
            stacklevel=2,
        )


def _inferred(main: Function, module: IRModule) -> Inference:
    """Of `main` alone: a function that was inlined has no call left to give it types."""
    inference = Inference(module)
    inference.add(main)
    return inference


def _keep_called_functions(model: ModelProto, definitions: Iterable[FunctionProto]) -> None:
    known = {function_key(function): function for function in (*definitions, *model.functions)}
    called: set[FunctionKey] = set()
    pending: list[GraphProto | FunctionProto] = [model.graph] if known else []
    while pending:
        for key in map(callee_key, all_nodes(pending.pop().node)):
            if key in known and key not in called:
                called.add(key)
                pending.append(known[key])
    model.ClearField("functions")
    model.functions.extend(function for key, function in known.items() if key in called)
    imported = opset_versions(model.opset_import)
    for function in model.functions:
        for domain, version in opset_versions(function.opset_import).items():
            if domain not in imported:
                imported[domain] = model.opset_import.add(domain=domain, version=version).version


def _raise_ir_version(model: ModelProto) -> None:
    least = _FUNCTIONS_IR_VERSION if model.functions else DEFAULTS_IR_VERSION
    opsets = list(model.opset_import)
    own = model.ir_version or helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    model.ir_version = max(own, least)


def _take_in_function_tensors(
    model: ModelProto, files: ExternalFiles, context: WriteContext
) -> None:
    """Local functions, and the attributes of their calls, are copied whole. What they keep in
    the old data files must come along."""
    called = set(map(function_key, model.functions))
    nodes = [node for function in model.functions for node in all_nodes(function.node)]
    nodes += [n for n in all_nodes(model.graph.node if called else ()) if callee_key(n) in called]
    for attribute in (attribute for node in nodes for attribute in node.attribute):
        for proto in (attribute.t, *attribute.tensors, *attribute.g.initializer):
            if proto.data_location == TensorProto.EXTERNAL:
                stored = TensorProto()
                stored.CopyFrom(proto)
                context.fill_tensor(proto, tensor_from_onnx(stored, files))
