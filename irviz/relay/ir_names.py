"""The names that TVM has under `tvm.ir`, beyond the IR's own."""

from typing import Any

from irviz import text
from irviz.ir import Expr, Function, IRModule
from irviz.ir.equality import first_mismatch
from irviz.ir.errors import IRVizError

__all__ = ["BaseFunc", "RelayExpr", "assert_structural_equal"]

BaseFunc = Function
RelayExpr = Expr


class NotEqualError(IRVizError, AssertionError, ValueError):
    """Two programs differ. It is a ValueError because TVM's is."""


def assert_structural_equal(lhs: Any, rhs: Any, map_free_vars: bool = False) -> None:
    """Raise unless `structural_equal` holds, saying where the two first differ."""
    if (mismatch := first_mismatch(lhs, rhs, map_free_vars)) is None:
        return

    def place(part: Any, whole: Any) -> str:
        if isinstance(part, Expr):
            return str(text.locate(part, whole if isinstance(whole, Expr | IRModule) else part))
        if isinstance(part, IRModule):
            return "a module of " + ", ".join(f"@{name}" for name, _ in part.items())
        return str(part)

    raise NotEqualError(
        f"not structurally equal: {mismatch.reason}\n"
        f"  left:  {place(mismatch.left, lhs)}\n"
        f"  right: {place(mismatch.right, rhs)}"
    )
