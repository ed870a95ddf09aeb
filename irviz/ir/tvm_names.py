"""The names that TVM has under `tvm.ir`, beyond the IR's own."""

from typing import Any

from irviz.ir import upward
from irviz.ir.attrs import Attrs
from irviz.ir.equality import first_mismatch
from irviz.ir.errors import IRVizError
from irviz.ir.expr import Expr, Function
from irviz.ir.module import IRModule

BaseFunc = Function
RelayExpr = Expr


class SourceName(str):
    """The name of a span's source."""

    @property
    def name(self) -> str:
        """The name, as a plain string."""
        return str(self)


def make_node(type_key: str, **fields: Any) -> Attrs:
    """Attributes for a call or a function: `make_node("DictAttrs", Primitive=1)`.

    `type_key` is the name of any of TVM's classes of attributes. The op checks the fields.
    """
    if not type_key.endswith("Attrs"):
        raise IRVizError(f"make_node makes only attributes: build a {type_key} with its own class")
    return Attrs(fields)


class NotEqualError(IRVizError, AssertionError, ValueError):
    """Two programs differ. It is a ValueError because TVM's is."""


def assert_structural_equal(lhs: Any, rhs: Any, map_free_vars: bool = False) -> None:
    """Raise unless `structural_equal` holds, saying where the two first differ."""
    if (mismatch := first_mismatch(lhs, rhs, map_free_vars)) is None:
        return

    def place(part: Any, whole: Any) -> str:
        if isinstance(part, Expr):
            return upward.locate(part, whole if isinstance(whole, Expr | IRModule) else part)
        if isinstance(part, IRModule):
            return "a module of " + ", ".join(f"@{name}" for name, _ in part.items())
        return str(part)

    raise NotEqualError(
        f"not structurally equal: {mismatch.reason}\n"
        f"  left:  {place(mismatch.left, lhs)}\n"
        f"  right: {place(mismatch.right, rhs)}"
    )
