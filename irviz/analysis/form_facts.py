"""The facts about constants, branches, functions and their calls, from those about their parts."""

from collections.abc import Sequence
from itertools import repeat

from irviz.ir import (
    ANY,
    UNKNOWN,
    Constant,
    Dim,
    Expr,
    Fact,
    Function,
    FuncType,
    SymbolicDim,
    TensorType,
    Type,
)
from irviz.ir.dims import symbols_in
from irviz.ir.errors import TypeRuleError
from irviz.ir.facts import NOTHING_KNOWN, can_know_elements
from irviz.ir.types import join_types, merge_types, substitute_dims, tensor_types_in

BOOL_SCALAR = TensorType((), "bool")


def constant_fact(node: Constant) -> Fact:
    """A constant's type, and its elements if they are few and no run can replace them."""
    is_known = node.is_fixed and can_know_elements(node.tensor.type)
    return Fact(node.value_type, node.array if is_known else None)


def if_fact(condition: Fact, then: Fact, otherwise: Fact) -> Fact:
    """What holds for both branches."""
    if not condition.type.is_compatible(BOOL_SCALAR):
        raise TypeRuleError(f"the condition must be a bool scalar, got {condition.type}")
    if not then.type.is_compatible(otherwise.type):
        raise TypeRuleError(f"one branch gives {then.type} and the other {otherwise.type}")
    return Fact(join_types(then.type, otherwise.type))


def function_fact(function: Function, parts: Sequence[Fact]) -> Fact:
    """A function's type. `parts` are the facts about its children."""
    result, declared = parts[-1].type, function.ret_type or UNKNOWN
    if not declared.is_compatible(result):
        raise TypeRuleError(f"it is declared to return {declared}, but its body gives {result}")
    params = [part.type for part in parts[: len(function.params)]]
    return Fact(FuncType(params, merge_types(result, declared)))


def call_fact(callee: Type, arguments: Sequence[Type]) -> Fact:
    """The result of calling a function, in the caller's dimensions."""
    if callee == UNKNOWN:
        return NOTHING_KNOWN
    if not isinstance(callee, FuncType):
        raise TypeRuleError(f"only a function can be called, and this is {callee}")
    if len(arguments) != len(callee.arg_types):
        raise TypeRuleError(
            f"{callee} takes {len(callee.arg_types)} arguments, got {len(arguments)}"
        )
    for position, (expected, given) in enumerate(zip(callee.arg_types, arguments, strict=True)):
        if not expected.is_compatible(given):
            raise TypeRuleError(f"argument {position} must be {expected}, got {given}")
    sizes = _sizes_in_call(callee.arg_types, arguments)
    return Fact(substitute_dims(callee.ret_type, sizes) if sizes else callee.ret_type)


def with_declared_type(node: Expr, fact: Fact) -> Fact:
    """Fall back on the file's word only where inference has none: files are often stale."""
    if node.span is None or node.span.declared is None:
        return fact
    lacks_rank = isinstance(fact.type, TensorType) and not fact.type.has_rank
    if (lacks_rank or fact.type == UNKNOWN) and fact.type.is_compatible(node.span.declared):
        return Fact(merge_types(fact.type, node.span.declared))
    return fact


def _sizes_in_call(params: Sequence[Type], arguments: Sequence[Type]) -> dict[str, Dim]:
    """What the symbols in a function's parameters stand for in one call."""
    sizes: dict[str, Dim] = {}
    for expected, given in zip(params, arguments, strict=True):
        wanted, got = _dims_in(expected), _dims_in(given)
        for dim, size in zip(wanted, got if len(got) == len(wanted) else repeat(ANY), strict=False):
            if isinstance(dim, SymbolicDim) and dim.name:
                if size != ANY and not isinstance(sizes.get(dim.name), int):
                    sizes[dim.name] = size
                sizes.setdefault(dim.name, ANY)
            elif dim != size:
                for name in symbols_in(dim):
                    sizes.setdefault(name, ANY)
    return sizes


def _dims_in(type_: Type) -> list[Dim]:
    return [dim for tensor in tensor_types_in(type_) for dim in tensor.known_shape or ()]
