"""TVM's entry points to the parser."""

from collections.abc import Mapping, Sequence
from typing import Any

from irviz import text
from irviz.analysis.typing import typed_module
from irviz.ir import Expr, IRModule

__all__ = ["fromtext", "parse", "parse_expr"]


def parse(
    source: str,
    source_name: str = "from_string",
    init_module: IRModule | None = None,
    init_meta_table: Mapping[str, Sequence[Any]] | None = None,
) -> IRModule:
    """The typed module that `source` describes, with the functions of `init_module`.

    `init_meta_table["relay.Constant"][i]` is the constant behind `meta[relay.Constant][i]`.
    """
    return typed_module(
        text.parse(source, init_module=init_module, init_meta_table=init_meta_table)
    )


def fromtext(source: str, source_name: str = "from_string") -> IRModule:
    """The typed module that `source` describes."""
    return parse(source, source_name)


def parse_expr(source: str) -> Expr:
    """The expression that `source` describes. As in TVM, it is not typed."""
    return text.parse_expr(source)
