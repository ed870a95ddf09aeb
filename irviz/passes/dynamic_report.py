"""Telling the user what `make_static` had to leave dynamic, and why."""

from irviz import text
from irviz.analysis.inference import Inference
from irviz.ir import (
    ANY,
    UNKNOWN,
    Call,
    Expr,
    IRModule,
    Op,
    TupleType,
    Type,
    Var,
    post_order,
)
from irviz.ir.types import tensor_types_in
from irviz.passes.editing import op_name, outside_bodies

_MAX_CAUSES = 8


class StillDynamicWarning(UserWarning):
    """Some tensors have no static shape after `make_static`."""


def is_static(type_: Type) -> bool:
    """Whether every size in `type_` is a number."""
    if isinstance(type_, TupleType):
        return all(map(is_static, type_.fields))
    return type_ != UNKNOWN and all(tensor.is_static for tensor in tensor_types_in(type_))


def describe_dynamic(module: IRModule, inference: Inference) -> str | None:
    """How much of `main` is dynamic, and where that starts. None if all is static."""
    main = module["main"]
    nodes = post_order([*main.params, main.body], children=outside_bodies)
    inputs = set(main.params)
    values = [node for node in nodes if isinstance(node, Call) or node in inputs]
    dynamic = [node for node in values if not is_static(inference.type(node))]
    if not dynamic:
        return None
    starts = _starts(nodes, set(dynamic), inference)
    ids = text.number(module).ids
    lines = [f"{len(dynamic)} of {len(values)} values keep a dynamic shape. It starts at:"]
    lines += [f"  {_cause(node, ids[node], inference)}" for node in starts[:_MAX_CAUSES]]
    if len(starts) > _MAX_CAUSES:
        lines.append(f"  and {len(starts) - _MAX_CAUSES} more places")
    lines.append("irviz.why_dynamic(result, ID) traces any of them. warn=False silences this.")
    return "\n".join(lines)


def _starts(order: list[Expr], dynamic: set[Expr], inference: Inference) -> list[Expr]:
    """The dynamic nodes with nothing dynamic upstream, or that lose sizes which had names."""
    starts: list[Expr] = []
    downstream: set[Expr] = set()
    past_unknown: set[Expr] = set()
    for node in order:
        is_vague = node in dynamic and _is_vague(inference.type(node))
        earlier = past_unknown if is_vague else downstream
        if node in dynamic and earlier.isdisjoint(node.children):
            starts.append(node)
        if node in dynamic or not downstream.isdisjoint(node.children):
            downstream.add(node)
        if is_vague or not past_unknown.isdisjoint(node.children):
            past_unknown.add(node)
    return starts


def _is_vague(type_: Type) -> bool:
    tensors = tensor_types_in(type_)
    return type_ == UNKNOWN or any(not t.has_rank or ANY in t.shape for t in tensors)


def _cause(node: Expr, number: int, inference: Inference) -> str:
    type_ = inference.type(node)
    if isinstance(node, Var):
        return f"the input {node.name_hint!r}, {type_}: fix it with dims= or shapes="
    name = f" {node.span.name!r}" if node.span and node.span.name else ""
    is_unknown = isinstance(node, Call) and isinstance(node.op, Op) and not node.op.is_known
    reason = "irviz does not know this op" if is_unknown else "its size is settled only by a run"
    return f"%{number} {op_name(node) or 'call'}{name}, {type_}: {reason}"
