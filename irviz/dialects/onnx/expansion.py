"""Replaces calls by expressions of other ops, until none is left to replace.

Both translations are this: of ONNX ops to Relay's, and of Relay's to ONNX ops.
"""

from collections.abc import Callable
from typing import TypeAlias

from irviz.analysis.flops import is_free
from irviz.analysis.inference import Inference, fact_of
from irviz.analysis.widening import rounding_once
from irviz.dialects.onnx.flattening import projected
from irviz.dialects.onnx.ops.building import cast
from irviz.ir import Call, Expr, Function, Op, Operand, Span, Trait, TupleGetItem, post_order
from irviz.ir.rewriting import transform

# From a call, and the call in the user's program that it is a part of, to a function that builds
# its replacement over placeholders for the operands. None keeps the call.
Expand: TypeAlias = Callable[[Call, Call], Callable[..., Expr] | None]


def expand_calls(root: Function, inference: Inference, expand: Expand) -> Function:
    """`root` with its op calls replaced. Each replacement takes over the source names."""

    def replacement(call: Call, build: Callable[..., Expr], args: list[Expr], origin: Call) -> Expr:
        done: dict[Expr, Expr] = {
            Operand(inference.fact(old)): new for old, new in zip(call.args, args, strict=True)
        }
        root = build(*done)
        assert isinstance(call.op, Op)
        wide = rounding_once(call.op, list(map(inference.fact, call.args)), fact_of, cast)
        if wide is not call.op and wide.decompose and sum(map(_rounds, post_order(root))) > 1:
            root = wide.decompose(*done, **call.attrs)
        for node in post_order(root, skip=done):
            children = [done[child] for child in node.children]
            # A part of a replacement is new to the program, whatever it was rebuilt from.
            new = expanded(node, children, origin) or (node.anew(children) if children else node)
            done[node] = projected(new)
        return done[root]

    def expanded(node: Expr, args: list[Expr], origin: Call | None = None) -> Expr | None:
        if not (isinstance(node, Call) and isinstance(node.op, Op)):
            return None
        build = expand(node, origin or node)
        return build and replacement(node, build, args, origin or node)

    def visit(old: Expr, new: Expr) -> Expr:
        result = expanded(old, list(new.children)) or projected(new)
        # The new fields of a replacement that is a tuple each stand for a named output.
        if type(old) is TupleGetItem and old.span and result.made_for == old.tuple_value.lineage:
            names.setdefault(result, old.span)
        return result

    names: dict[Expr, Span] = {}
    whole = transform(root, visit)
    return transform(whole, lambda old, new: new.with_span(names[old]) if old in names else new)


def _rounds(node: Expr) -> bool:
    op = node.op if isinstance(node, Call) else None
    return isinstance(op, Op) and not is_free(op) and Trait.CASTS not in op.traits
