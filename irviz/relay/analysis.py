"""TVM's analyses of expressions."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from irviz.analysis.extraction import extract
from irviz.ir import Call, Expr, IRModule, Op, Var, free_vars, post_order
from irviz.ir.expr import as_expression
from irviz.ir.out_of_scope import missing_names
from irviz.ir.scopes import bound_by

__all__ = [
    "all_vars",
    "bound_vars",
    "extract_intermdeiate_expr",
    "extract_intermediate_expr",
    "free_vars",
    "list_op_freqs",
    "post_order_visit",
]
__getattr__ = missing_names(__name__)


def post_order_visit(expr: Expr | Op, fvisit: Callable[[Any], object]) -> None:
    """Call `fvisit` once on every expression and op, operands before their users."""

    def parts(node: Any) -> Any:
        if isinstance(node, Op):
            return ()
        return (node.op, *node.args) if isinstance(node, Call) else node.children

    root: Any = expr if isinstance(expr, Op) else as_expression(expr, "what is visited")
    for node in post_order([root], children=parts):
        fvisit(node)


def all_vars(expr: Expr) -> list[Var]:
    """Every variable of `expr`, free or bound."""
    return [node for node in post_order(expr) if isinstance(node, Var)]


def bound_vars(expr: Expr) -> list[Var]:
    """The variables that a function or a `let` inside `expr` binds."""
    order = post_order(expr)
    bound = {variable for node in order for variable in bound_by(node)}
    return [node for node in order if isinstance(node, Var) and node in bound]


def list_op_freqs(mod: IRModule) -> dict[str, int]:
    """How many calls of each op `main` has."""
    calls = [node for node in post_order(mod["main"]) if isinstance(node, Call)]
    return dict(Counter(call.op.name for call in calls if isinstance(call.op, Op)))


def extract_intermediate_expr(mod: IRModule, expr_id: int) -> IRModule:
    """The module that computes what `print(mod["main"])` calls `%expr_id`."""
    return extract(mod, [expr_id])


# TVM's own spelling.
extract_intermdeiate_expr = extract_intermediate_expr
