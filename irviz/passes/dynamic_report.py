"""Telling the user what `make_static` had to leave dynamic, and why."""

from irviz import text
from irviz.analysis.dynamic_origins import DynamicOrigins, Kind
from irviz.analysis.inference import Inference
from irviz.ir import Call, Constant, Expr, IRModule, Var, post_order
from irviz.ir.traversal import outside_bodies
from irviz.passes.editing import is_static, op_name

_MAX_CAUSES = 8
_REASONS = {
    Kind.INPUT: "fix it with dims= or shapes=",
    Kind.DEFAULT: "it has a default but can be fed. freeze=True (--freeze-all) makes it a constant",
    Kind.DATA: "its shape depends on data",
    Kind.CONTROL_FLOW: "its shape varies by branch or by iteration",
    Kind.UNFOLDED: "its shape comes from values that were not folded",
    Kind.UNTYPED: "irviz cannot type it",
}


class StillDynamicWarning(UserWarning):
    """Some tensors have no static shape after `make_static`."""


def describe_dynamic(module: IRModule, inference: Inference) -> str | None:
    """How much of `main` is dynamic, and where that starts. None if all is static."""
    main = module["main"]
    nodes = post_order(main.body, children=outside_bodies)
    values = [*main.params, *(node for node in nodes if isinstance(node, Call))]
    dynamic = [node for node in values if not is_static(inference.type(node))]
    if not dynamic:
        return None
    shapes = DynamicOrigins(main, inference).shapes
    causes = {trail.origin: trail.kind for node in dynamic for trail in shapes[node].values()}
    ids = text.number(module).ids
    lines = [f"{len(dynamic)} of {len(values)} values keep a dynamic shape, because of"]
    for origin, kind in list(causes.items())[:_MAX_CAUSES]:
        lines.append(f"  {_place(origin, ids[origin])}, {inference.type(origin)}: {_REASONS[kind]}")
    if len(causes) > _MAX_CAUSES:
        lines.append(f"  and {len(causes) - _MAX_CAUSES} more")
    lines.append("irviz.why_dynamic(result, ID) traces any of them. warn=False silences this.")
    return "\n".join(lines)


def _place(node: Expr, number: int) -> str:
    if isinstance(node, Var):
        return f"the input {node.name_hint!r}"
    if isinstance(node, Constant) and node.input_name:
        return f"the input {node.input_name!r}"
    name = f" {node.span.name!r}" if node.span and node.span.name else ""
    return f"%{number} ({op_name(node) or type(node).__name__}{name})"
