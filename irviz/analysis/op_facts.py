"""From what is known of an op's operands to what is known of its result."""

from collections.abc import Callable, Sequence
from typing import Any

from irviz.analysis.widening import rounding_once
from irviz.ir import Attrs, Expr, Fact, Op, Operand, TensorType, TupleType, Type, UnknownType
from irviz.ir.errors import RunError, TypeRuleError
from irviz.ir.facts import NOTHING_KNOWN, can_know_elements
from irviz.ir.operator import REQUIRED

_KINDS = {"TensorType": (TensorType, "a tensor"), "TupleType": (TupleType, "a tuple")}


def result_fact(
    op: Op, operands: Sequence[Fact], attrs: Attrs, infer: Callable[[Expr], Fact]
) -> Fact:
    """Apply the rules of `op`. `infer` gives the fact for its decomposition."""
    _check_operands(op, operands)
    fact = _by_rules(op, operands, attrs, infer)
    if op.check is not None and fact.whole is not None:
        values = [operand.whole for operand in operands]
        try:
            if all(value is not None for value in values):
                op.check(*values, **attrs)
        except RunError:  # It will fail when it runs, so it has no value.
            return Fact(fact.type)
    return fact


def _by_rules(
    op: Op, operands: Sequence[Fact], attrs: Attrs, infer: Callable[[Expr], Fact]
) -> Fact:
    is_typed = all(_is_complete(operand.type) for operand in operands)
    if is_typed and all(fact.whole is not None for fact in operands):
        # Known elements must be rounded as the run rounds them.
        op = rounding_once(op, operands, infer)
    result: Any = None
    if op.rule is not None and op.reads_facts:
        result = op.rule(*operands, **attrs)
    elif op.rule is not None and is_typed:
        result = op.rule(*[operand.type for operand in operands], **attrs)

    def decomposed() -> Fact:
        if op.decompose is None or not is_typed:
            return NOTHING_KNOWN
        return infer(op.decompose(*map(Operand, operands), **attrs))

    if result is None:
        return decomposed()
    if isinstance(result, Fact):
        return result
    if op.is_random or not can_know_elements(result):
        return Fact(result)
    if op.elements is not None:
        return Fact.of(result, op.elements(*operands, **attrs))
    if any(operand.elements is not None for operand in operands) or op.shape_operands:
        return Fact.of(result, decomposed().elements)
    return Fact(result)


def _is_complete(type_: Type) -> bool:
    if isinstance(type_, TensorType):
        return type_.has_rank
    if isinstance(type_, TupleType):
        return all(map(_is_complete, type_.fields))
    return not isinstance(type_, UnknownType)


def _check_operands(op: Op, operands: Sequence[Fact]) -> None:
    if op.operands is None:
        return
    least, most = sum(param.default is REQUIRED for param in op.operands), len(op.operands)
    if not least <= len(operands) <= most:
        count = most if least == most else f"{least} to {most}"
        raise TypeRuleError(
            f"{op} takes {count} operand{'' if count == 1 else 's'}, got {len(operands)}"
        )
    for param, operand in zip(op.operands, operands, strict=False):
        kind, noun = _KINDS.get(param.kind, (Type, ""))
        if not isinstance(operand.type, kind | UnknownType):
            raise TypeRuleError(f"{param.name} must be {noun}, got {operand.type}")
