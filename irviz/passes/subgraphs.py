"""Editing the subgraphs of an op."""

from typing import Any

from irviz.ir import BodyRef, Call, post_order
from irviz.ir.bodies import body_and_captures, body_references


def without_unused_captures(call: Call) -> Call:
    """`call` without the outer values that its subgraphs no longer use."""
    references = body_references(call)
    args = list(call.args[: references[0].operand]) if references else list(call.args)
    moved: dict[BodyRef, BodyRef] = {}
    for reference in references:
        body, captures = body_and_captures(call, reference)
        used = set(post_order([body.body, *body.unused]))
        own = len(body.params) - reference.captures
        pairs = zip(body.params[own:], captures, strict=True)
        kept = {param: value for param, value in pairs if param in used}
        moved[reference] = BodyRef(len(args), len(kept))
        args += [body.replace(params=[*body.params[:own], *kept]), *kept.values()]
    if len(args) == len(call.args):
        return call

    def updated(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(updated, value))
        return moved[value] if isinstance(value, BodyRef) else value

    attrs = {name: updated(value) for name, value in call.attrs.items()}
    return Call(call.op, args, attrs).with_origin(call.origin)
