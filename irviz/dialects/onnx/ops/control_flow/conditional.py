"""If."""

from typing import Any

from irviz.dialects.onnx.ops.declaration import host_kernel
from irviz.dialects.onnx.ops.node import Body, only_element
from irviz.dialects.onnx.ops.optionals import either
from irviz.ir import Array, Fact, Family, Trait
from irviz.ir.errors import TypeRuleError


def _if_facts(condition: Fact, *, then_branch: Body, else_branch: Body) -> tuple[Fact, ...]:
    if condition.value is not None:
        # The other branch need not even be well typed: a Squeeze there may fit other sizes only.
        return tuple((then_branch if truth(condition.value) else else_branch)())
    first, second = then_branch(), else_branch()
    if len(first) != len(second):
        raise TypeRuleError(f"one branch has {len(first)} outputs and the other {len(second)}")
    pairs = zip(first, second, strict=True)
    return tuple(a if a.key == b.key else Fact(either(a.type, b.type)) for a, b in pairs)


def _run_if(condition: Array, *, then_branch: Body, else_branch: Body) -> tuple[Any, ...]:
    return tuple((then_branch if truth(condition) else else_branch)())


def truth(condition: Array) -> bool:
    """Whether a condition holds. It has one element, in any shape."""
    return bool(only_element("a condition", condition))


host_kernel("If", _run_if, _if_facts, family=Family.CONTROL, traits=Trait.BRANCHES)
