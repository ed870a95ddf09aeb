"""Function, where TVM keeps it."""

from collections.abc import Iterable, Mapping
from typing import Any

from irviz.ir import Expr, Function, Span, Type, Var

__all__ = ["Function", "FunctionWithFields"]


def FunctionWithFields(
    function: Function,
    params: Iterable[Var] | None = None,
    body: Expr | None = None,
    ret_type: Type | None = None,
    ty_params: Iterable[object] | None = None,
    attrs: Mapping[str, Any] | None = None,
    virtual_device: object = None,
    span: Span | None = None,
) -> Function:
    """`function`, but for the fields given. `virtual_device` holds TVM's place for it."""
    fields = {"params": params, "body": body, "ret_type": ret_type, "attrs": attrs, "span": span}
    given = {name: value for name, value in fields.items() if value is not None}
    return function.replace(**given, type_params=ty_params)
