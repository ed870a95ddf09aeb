"""The subgraphs of an op, which are closed functions followed by what they capture."""

from collections.abc import Sequence

from irviz.ir.attrs import BodyRef
from irviz.ir.errors import IRVizError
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


def check_bodies(call: Call) -> None:
    """Raise unless each subgraph is among the operands, with all that it captures."""
    for ref in body_references(call):
        operands = call.args[ref.operand :]
        if not (ref.captures < len(operands) and isinstance(operands[0], Function)):
            raise IRVizError(
                f"{call.op} needs operand {ref.operand} to be a function, "
                f"with {ref.captures} more operands after it"
            )
