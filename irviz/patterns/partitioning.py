"""Moves each match into a function of its own, and calls that."""

from collections.abc import Callable, Mapping
from typing import Any

from irviz.ir import Call, Expr, Function, If, Let, Op, Tuple, TupleGetItem, Var, post_order
from irviz.ir.rewriting import substitute, transform
from irviz.patterns.graph import Graph
from irviz.patterns.groups import PARTITION_MARK, Group, replaceable_groups
from irviz.patterns.language import DFPattern, FunctionPattern


def partition(
    pattern: DFPattern,
    expr: Expr,
    attrs: Mapping[str, Any] | None = None,
    check: Callable[[Expr], bool] | None = None,
) -> Expr:
    """`expr` with each match moved into a function that has `attrs`.

    A match is left alone if it overlaps a later one, if a node inside it is used elsewhere, or if
    `check(root)` is false. So are the insides of functions made by an earlier partition.
    """
    if isinstance(pattern, FunctionPattern):
        return expr
    groups = replaceable_groups(pattern, Graph(expr))
    done: dict[Expr, Expr] = {}

    def visit(old: Expr, new: Expr) -> Expr:
        if old in groups:
            number, group = groups[old]
            if _can_be_called(group) and (check is None or check(old)):
                callee = _function(group, number, old).with_attr(attrs or {})
                call = Call(callee, [done[source] for source in group.inputs])
                new = call.with_origin(old.origin.part(named=False))
        done[old] = new
        return new

    return transform(expr, visit)


def _can_be_called(group: Group) -> bool:
    """False if the match holds nothing, or if an input needs a variable that the match binds."""
    variables = {node.var for node in group.nodes if isinstance(node, Let)}
    return bool(group.nodes) and not (variables and variables & set(post_order(group.inputs)))


def _function(group: Group, number: int, root: Expr) -> Function:
    names = [f"FunctionVar_{number}_{index}" for index in range(len(group.inputs))]
    params = [Var(name).with_origin(root.origin.part(named=False)) for name in names]
    body = substitute(group.nodes[-1], dict(zip(group.inputs, params, strict=True)))
    function = Function(params, body, attrs={PARTITION_MARK: "".join(map(_word, group.nodes))})
    return function.with_origin(root.origin.part(named=False))


def _word(node: Expr) -> str:
    match node:
        case Call(op=Op(name=name)):
            return f"{name}_"
        case TupleGetItem(index=index):
            return f"TupleGetItem{index}_"
        case Call() | Tuple() | If() | Let():
            return f"{type(node).__name__}_"
    return "Function" if isinstance(node, Function) else ""
