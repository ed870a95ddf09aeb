"""The subgraphs of an op, which are closed functions followed by what they capture."""

from collections.abc import Sequence

from irviz.ir.attrs import BodyRef
from irviz.ir.expr import Call, Expr, Function


def body_references(call: Call) -> list[BodyRef]:
    """The attributes of `call` that are subgraphs, in the order of their operands."""
    references = [
        item
        for value in call.attrs.values()
        for item in (value if isinstance(value, tuple) else (value,))
        if isinstance(item, BodyRef)
    ]
    return sorted(references, key=lambda reference: reference.operand)


def body_and_captures(call: Call, reference: BodyRef) -> tuple[Function, Sequence[Expr]]:
    """A subgraph, and the outer values of its last parameters."""
    body = call.args[reference.operand]
    assert isinstance(body, Function)
    return body, call.args[reference.operand + 1 :][: reference.captures]
