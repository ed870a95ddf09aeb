"""The module class of TVM 0.6."""

from collections.abc import Mapping
from typing import Any, Self

from irviz.analysis.typing import typed_module
from irviz.ir import Expr, Function, IRModule


class Module(IRModule):
    """An IRModule whose `from_expr` infers types."""

    @classmethod
    def from_expr(cls, expr: Expr, functions: Mapping[Any, Function] | None = None) -> Self:
        """A typed module whose `main` is `expr`, or a function of its free variables."""
        return cls(typed_module(IRModule.from_expr(expr, functions)).functions)
