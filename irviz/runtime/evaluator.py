"""The one way to compute a call of an op, whether that is compiled for later or done at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, cast

from irviz.analysis.inference import fact_of
from irviz.analysis.op_facts import result_fact
from irviz.analysis.widening import rounding_once
from irviz.ir import Attrs, Expr, Fact, Op, Operand
from irviz.ir.dialect import resolved
from irviz.ir.errors import UnsupportedError
from irviz.ir.facts import NOTHING_KNOWN
from irviz.ir.operator import find_op
from irviz.ir.out_of_scope import why_unknown_op
from irviz.runtime.limits import checked_bytes
from irviz.runtime.value import Value

Held = TypeVar("Held")


class Evaluator(ABC, Generic[Held]):
    """A subclass says how it holds a value, and when it runs checks and kernels."""

    def result(self, op: Op, operands: Sequence[Held], facts: Sequence[Fact], attrs: Attrs) -> Held:
        """By the rules for known elements, or else the kernel, or else the decomposition."""
        op, fact = rounding_once(op, facts, fact_of), NOTHING_KNOWN
        if op.rule is not None and not any(map(callable, operands)):
            fact = result_fact(op, facts, attrs, fact_of)
            checked_bytes(fact.type)
        if op.check is not None:
            self._check(op, operands, attrs)
        if fact.value is not None:
            return self._known(fact)
        if op.kernel is not None:
            return self._by_kernel(op, operands, attrs, fact)
        if op.decompose is not None:
            given: dict[Expr, Held] = dict(zip(map(Operand, facts), operands, strict=True))
            return self._by_parts(op.decompose(*given, **attrs), given)
        if op.is_known or op.dialect.op_named:
            raise UnsupportedError(f"irviz has no kernel for {op}")
        if find_op(op.name) is not None:
            raise UnsupportedError(f"irviz cannot read the attributes of this {op}")
        raise UnsupportedError(why_unknown_op(op.name))

    @abstractmethod
    def _check(self, op: Op, operands: Sequence[Held], attrs: Attrs) -> None: ...
    @abstractmethod
    def _known(self, fact: Fact) -> Held: ...
    @abstractmethod
    def _by_kernel(self, op: Op, operands: Sequence[Held], attrs: Attrs, fact: Fact) -> Held: ...
    @abstractmethod
    def _by_parts(self, body: Expr, given: dict[Expr, Held]) -> Held: ...


def kernel_of(op: Op) -> Callable[..., Value]:
    """The function that computes `op`."""
    name = op.kernel if callable(op.kernel) else f"irviz_kernels.{op.kernel}"
    return cast(Callable[..., Value], resolved(name))
