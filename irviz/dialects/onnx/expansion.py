"""Replaces calls by expressions of other ops, until none is left to replace.

Both translations are this: of ONNX ops to Relay's, and of Relay's to ONNX ops.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from irviz.analysis.inference import Inference
from irviz.dialects.onnx.flattening import projected
from irviz.ir import Call, Expr, Op, Operand, TupleGetItem, post_order
from irviz.ir.expr import next_serial
from irviz.ir.rewriting import record_rewrite

# From a call, and the call in the user's program that it is a part of, to a function that builds
# its replacement over placeholders for the operands. None keeps the call.
Expand: TypeAlias = Callable[[Call, Call], Callable[..., Expr] | None]


def expand_calls(root: Expr, inference: Inference, expand: Expand) -> Expr:
    """`root` with its op calls replaced. Each replacement takes over the source names."""

    def rebuild(root: Expr, given: Mapping[Expr, Expr], origin: Call | None) -> Expr:
        done = dict(given)
        for node in post_order(root, skip=given):
            mark = next_serial()
            if (
                isinstance(node, Call)
                and isinstance(node.op, Op)
                and (build := expand(node, origin or node))
            ):
                operands = {Operand(inference.fact(arg)): done[arg] for arg in node.args}
                done[node] = rebuild(build(*operands), operands, origin or node)  # type: ignore[arg-type]
                if origin is None:
                    record_rewrite(node, done[node], mark)
                    built.update(_parts_since(mark, done[node]))
                continue
            new = node.with_children([done[child] for child in node.children])
            if origin is not None and new is not node:
                # A part of a replacement is new to the program, whatever it was rebuilt from.
                new.lineage, new.span = new.serial, None
            done[node] = projected(new)
            if isinstance(node, TupleGetItem) and node.span and done[node] in built:
                built.remove(done[node])
                done[node].span = node.span
        return done[root]

    built: set[Expr] = set()
    return rebuild(root, {}, None)


def _parts_since(mark: int, replacement: Expr) -> list[Expr]:
    """The new fields of a replacement that is a tuple. Each stands for a named output."""
    return [part for part in getattr(replacement, "fields", ()) if part.serial > mark]
