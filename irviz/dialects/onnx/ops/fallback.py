"""Computes one node with ONNX Runtime, for the ops that irviz has no kernel for."""

from collections.abc import Iterator, Sequence
from typing import Any

import onnx

from irviz.analysis.inference import infer
from irviz.dialects.onnx.attributes import OPSET, OUTPUTS
from irviz.dialects.onnx.graph_writer import GraphWriter, WriteContext
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.node_writer import is_output_optional, output_count
from irviz.dialects.onnx.onnxruntime_process import run_model
from irviz.dialects.onnx.opsets import find_schema, is_onnx_call
from irviz.ir import Call, Constant, Expr, Function, TensorType, Tuple, TupleGetItem, Var
from irviz.ir.errors import RunError, SaveError, UnsupportedError
from irviz.ir.traversal import post_order
from irviz.ir.types import map_tensor_types
from irviz.runtime.limits import OutOfMemoryError
from irviz.runtime.value import is_tensor, size_in_bytes, type_of

# Newer versions add nothing that one node needs, and ONNX Runtime refuses those it does not know.
_IR_VERSION = 10
# A model, with its initializers, must stay under protobuf's 2 GiB.
_MOST_CONSTANT_BYTES = 1 << 30


def run_node(call: Call, values: Sequence[Any]) -> Any:
    """The value of `call`, from those of its operands. An output that it omits is `()`."""
    faults: list[RunError] = []
    for operands in _ways_to_state(call, values):
        feed = {v.name_hint: x for v, x in zip(operands, values, strict=True) if isinstance(v, Var)}
        model = _model(call, operands)
        try:
            results = run_model(model.SerializeToString(), feed)
        except OutOfMemoryError:
            raise
        except RunError as fault:
            faults.append(fault)
        else:
            return _as_value(call, results)
    raise faults[0]


def _ways_to_state(call: Call, values: Sequence[Any]) -> Iterator[list[Expr]]:
    """The node's operands in a model of its own, the likeliest to run first.

    ONNX Runtime picks kernels by which inputs are constant. Some of its ops need a constant that
    it would have folded, some need sizes, and some check sizes more strictly than their kernels.
    """

    def stated(position: int, is_constant: bool, has_sizes: bool) -> Expr:
        value = values[position]
        if isinstance(value, tuple):
            return Tuple([])
        if callable(value):
            return call.args[position]
        if is_constant and is_tensor(value):
            return Constant(value)
        # An empty sequence does not say what it is a sequence of.
        is_empty = isinstance(value, list) and not value
        type_ = infer(call.args[position]).type(call.args[position]) if is_empty else type_of(value)
        return Var(f"input_{position}", type_ if has_sizes else map_tensor_types(type_, _rank_only))

    def operands(constants: Sequence[bool], has_sizes: bool) -> list[Expr]:
        size = size_in_bytes([v for v, held in zip(values, constants, strict=True) if held])
        fits = size <= _MOST_CONSTANT_BYTES
        return [stated(n, held and fits, has_sizes) for n, held in enumerate(constants)]

    as_in_model = [isinstance(arg, Constant) for arg in call.args]
    yield operands(as_in_model, has_sizes=True)
    yield operands([True] * len(values), has_sizes=True)
    yield operands([False] * len(values), has_sizes=False)


def _model(call: Call, operands: Sequence[Expr]) -> onnx.ModelProto:
    alone = call.with_children(operands)
    results = [TupleGetItem(alone, n) for n in _outputs(call)] if OUTPUTS in call.attrs else [alone]
    function = Function([v for v in operands if isinstance(v, Var)], Tuple(results))
    model, context = onnx.ModelProto(ir_version=_IR_VERSION), WriteContext(infer(function))
    _require_data(function)
    try:
        GraphWriter(context, function, model.graph).write()
    except SaveError as error:
        raise UnsupportedError(f"it cannot be handed to ONNX Runtime: {error}") from None
    for tensor, raw in context.raw_data:
        tensor.raw_data = bytes(raw)
    # What the results are is for ONNX Runtime to say.
    model.graph.ClearField("value_info")
    for output in model.graph.output:
        output.ClearField("type")
    for domain, version in _opsets(function).items():
        model.opset_import.add(domain=domain, version=version)
    return model


def _outputs(call: Call) -> list[int]:
    return [n for n in range(output_count(call)) if not is_output_optional(call, n)]


def _opsets(function: Function) -> dict[str, int]:
    """The oldest versions in which each op means the same, since ONNX Runtime lags behind onnx."""
    versions: dict[str, int] = {}
    for call in post_order(function):
        if isinstance(call, Call) and is_onnx_call(call):
            domain, op_type = split_op_name(str(call.op))
            schema = find_schema(domain, op_type, call.attrs.get(OPSET))
            version = schema.since_version if schema else call.attrs.get(OPSET, 1)
            versions[domain] = max(versions.get(domain, 1), version)
    return versions


def _require_data(function: Function) -> None:
    """ONNX Runtime would look for absent data in the working directory."""
    for node in post_order(function):
        held = node.attrs.values() if isinstance(node, Call) else [node]
        for item in (i for value in held for i in (value if type(value) is tuple else [value])):
            if isinstance(item, Constant) and item.tensor.missing is not None:
                raise RunError(item.tensor.missing)


def _as_value(call: Call, results: list[Any]) -> Any:
    if any(isinstance(item, dict) for value in results if type(value) is list for item in value):
        raise UnsupportedError("irviz cannot hold the maps that ONNX Runtime gives for it")
    if OUTPUTS not in call.attrs:
        return results[0]
    given = dict(zip(_outputs(call), results, strict=True))
    return tuple(given.get(n, ()) for n in range(output_count(call)))


def _rank_only(type_: TensorType) -> TensorType:
    return TensorType([None] * type_.rank if type_.has_rank else None, type_.dtype)
