"""Turns `onnx.*` calls into Relay's ops, by their decompositions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from onnx import ModelProto, helper

from irviz.analysis.inference import Inference, infer
from irviz.dialects.onnx.expansion import expand_calls
from irviz.dialects.onnx.flattening import flattened
from irviz.dialects.onnx.names import opset_versions
from irviz.dialects.onnx.opsets import DEFAULT_OPSET, is_onnx_call
from irviz.dialects.onnx.records import GraphRecord, record_of
from irviz.ir import BodyRef, Call, Expr, Function, If, IRModule, Op, Operand, get_op, post_order
from irviz.ir.bodies import body_and_captures
from irviz.ir.errors import IRVizError, UnsupportedError
from irviz.ir.rewriting import substitute, transform


def to_relay(module: IRModule) -> Function:
    """`main` in Relay's ops alone, less its unused nodes. An error names each op that has none."""
    module = module.copy()
    module["main"] = module["main"].replace(unused=())
    main = flattened(module, keep_local_functions=False)
    inference = infer(main)
    if (plain := transform(main, partial(_with_relay_if, inference))) is not main:
        main, inference = plain, infer(plain)
    inference.check(reachable_only=True)
    reasons: dict[str, str] = {}

    def expand(call: Call, origin: Call) -> Callable[..., Expr] | None:
        return partial(decomposed, call, origin) if is_onnx_call(call) else None

    def decomposed(call: Call, origin: Call, *operands: Operand) -> Expr:
        assert isinstance(call.op, Op)
        try:
            if call.op.decompose is not None:
                return call.op.decompose(*operands, **call.attrs)
        except IRVizError as error:
            reasons.setdefault(str(origin.op), f": {error}")
        return Call(_LEFT, operands, {"op": str(origin.op)})

    function = expand_calls(main, inference, expand)
    left = [node for node in post_order(function) if isinstance(node, Call) and node.op == _LEFT]
    if left:
        firsts = {call.attrs["op"]: call for call in reversed(left)}
        listed = [f"{op}{_place(call)}{reasons.get(op, '')}" for op, call in sorted(firsts.items())]
        raise UnsupportedError(
            f"Relay has no form for {'; '.join(listed)}. irviz.load opens the model as ONNX ops"
        )
    record = record_of(function := _without_old_opset(function))
    outline = record.outline() if isinstance(record, GraphRecord) and record.model else None
    return function.replace(body=transform(function.body, partial(_as_relay_node, outline)))


def _without_old_opset(main: Function) -> Function:
    """No node is of the model's opset any more, and an old one cannot say all that Relay can."""
    record = record_of(main)
    if not (main.span and isinstance(record, GraphRecord) and record.model):
        return main
    if opset_versions(record.model.opset_import).get("", 0) >= DEFAULT_OPSET:
        return main
    fields: dict[str, Any] = {field.name: value for field, value in record.model.ListFields()}
    opsets = [helper.make_opsetid("", DEFAULT_OPSET)]
    version = max(record.model.ir_version, helper.find_min_ir_version_for(opsets))
    fields |= {"graph": None, "opset_import": opsets, "ir_version": version}
    return main.with_span(replace(main.span, record=replace(record, model=ModelProto(**fields))))


def _as_relay_node(outline: GraphRecord | None, old: Expr, new: Expr) -> Expr:
    """It is no node of the file any more, and only knows which model it came from."""
    if isinstance(new, Call) and new.span is not None:
        return new.with_span(replace(new.span, declared=None, record=outline))
    return new


# Marks a call that has no decomposition. It counts only if the result still depends on it.
_LEFT = Op("untranslated")


def _with_relay_if(inference: Inference, old: Expr, call: Expr) -> Expr:
    """Relay's If for an ONNX one, or the branch that is known to be taken."""
    if not (isinstance(call, Call) and call.op == Op("onnx.If")):
        return call
    branches = []
    for ref in map(call.attrs.get, ("then_branch", "else_branch")):
        if not isinstance(ref, BodyRef):
            return call
        function, captured = body_and_captures(call, ref)
        branches.append(
            substitute(function.body, dict(zip(function.params, captured, strict=True)))
        )
    then, otherwise = branches
    known = inference.fact(old.children[0]).value
    if known is not None and known.size == 1:
        return then if known.item() else otherwise
    return If(get_op("reshape")(call.args[0], newshape=()), then, otherwise)


def _place(call: Call) -> str:
    name = call.span and (call.span.name or call.span.tensor)
    return f" (at {name})" if name else ""
