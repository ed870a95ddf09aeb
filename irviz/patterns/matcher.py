"""Matches one pattern against the nodes of one graph.

As in TVM, the first way in which a part matches is final: a later part that fails does not make it
try another. The work for one node is therefore bounded by the pattern, not by the graph.
Only `dominates` walks on, so what it learns from a failure is kept for the nodes before.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from irviz.ir import (
    Call,
    Constant,
    Expr,
    Function,
    If,
    Let,
    Op,
    Trait,
    Tuple,
    TupleGetItem,
    Var,
    post_order,
    structural_equal,
)
from irviz.ir.deep_calls import DeepCalls
from irviz.ir.errors import IRVizError
from irviz.ir.expr import traits_of
from irviz.patterns import language as patterns
from irviz.patterns.conditions import unmet_condition
from irviz.patterns.graph import Graph, Node
from irviz.patterns.language import CallPattern, DFPattern, DominatorPattern, sub_patterns

NodeMap = dict[DFPattern, list[Node]]

_USED_OUTSIDE = "it is also used outside the dominated part"
_KINDS: dict[type, tuple[type, str]] = {
    patterns.CallPattern: (Call, "a call"),
    patterns.ConstantPattern: (Constant, "a constant"),
    patterns.FunctionPattern: (Function, "a function"),
    patterns.IfPattern: (If, "an if"),
    patterns.LetPattern: (Let, "a let"),
    patterns.TupleGetItemPattern: (TupleGetItem, "a field of a tuple"),
    patterns.TuplePattern: (Tuple, "a tuple"),
    patterns.VarPattern: (Var, "a variable"),
}


@dataclass(frozen=True)
class Miss:
    """A part of a pattern that did not match a node. `progress` is how many parts had."""

    pattern: DFPattern
    node: Node
    reason: str
    progress: int


class Matcher:
    """After a match that fails, `failure` is that of the attempt that got furthest."""

    def __init__(self, pattern: DFPattern, graph: Graph) -> None:
        if not isinstance(pattern, DFPattern):
            raise IRVizError(f"expected a pattern, got {type(pattern).__name__}")
        self.failure: Miss | None = None
        self._pattern = pattern
        self._graph = graph
        self._matched: NodeMap = {}
        self._trail: list[DFPattern] = []
        self._may_repeat = False
        self._deep_calls = DeepCalls()
        self._dead_ends: set[tuple[DFPattern, Expr]] = set()
        self._leaks: dict[tuple[DFPattern, Expr], Expr] = {}

    def match(self, node: Node) -> NodeMap | None:
        """What each part of the pattern matched, if the whole matches `node`."""
        self.failure, self._matched, self._trail = None, {}, []
        return self._matched if self._visit(self._pattern, node) else None

    def _visit(self, pattern: DFPattern, node: Node) -> bool:
        if pattern in self._matched and not self._may_repeat:
            is_same = self._matched[pattern][0] == node
            return is_same or self._fail(pattern, node, "that part already stands for another node")
        mark = len(self._trail)
        if not self._deep_calls.call(lambda node: self._matches(pattern, node), node):
            self._undo(mark)
            return False
        self._matched.setdefault(pattern, []).append(node)
        self._trail.append(pattern)
        return True

    def _undo(self, mark: int) -> None:
        while len(self._trail) > mark:
            pattern = self._trail.pop()
            self._matched[pattern].pop()
            if not self._matched[pattern]:
                del self._matched[pattern]

    def _fail(self, pattern: DFPattern, node: Node, reason: str) -> bool:
        if self.failure is None or len(self._trail) > self.failure.progress:
            self.failure = Miss(pattern, node, reason, len(self._trail))
        return False

    def _matches(self, pattern: DFPattern, node: Node) -> bool:
        kind, noun = _KINDS.get(type(pattern), (object, ""))
        if not isinstance(node, kind):
            return self._fail(pattern, node, f"it is not {noun}")
        match pattern, node:
            case CallPattern() as call_pattern, Call() as call:
                return self._call(call_pattern, call)
            case patterns.ExprPattern(expr=expected), _:
                is_op = isinstance(expected, Op)
                is_equal = expected == node if is_op else structural_equal(expected, node)
                return is_equal or self._fail(pattern, node, "it is something else")
            case patterns.VarPattern(name=wanted), Var(name_hint=name):
                return wanted in ("", name) or self._fail(pattern, node, f"its name is {name!r}")
            case patterns.ConstantPattern(), Constant(input_name=name) if name:
                return self._fail(pattern, node, f"it is only the default of the input {name!r}")
            case patterns.AltPattern(left=left, right=right), _:
                return self._visit(left, node) or self._visit(right, node)
            case patterns.ConditionPattern() as condition, _:
                if not self._visit(condition.pattern, node):
                    return False
                reason = unmet_condition(condition, node, self._graph)
                return reason is None or self._fail(pattern, node, reason)
            case patterns.TuplePattern(fields=wanted_fields), Tuple(fields=fields):
                return self._each(pattern, node, wanted_fields, fields)
            case patterns.TupleGetItemPattern() as field, TupleGetItem() as item:
                if field.index not in (-1, item.index):
                    return self._fail(pattern, node, f"it is field {item.index}")
                return self._visit(field.tuple, item.tuple_value)
            case patterns.FunctionPattern() as wanted_function, Function() as function:
                has_params = self._each(pattern, node, wanted_function.params, function.params)
                return has_params and self._visit(wanted_function.body, function.body)
            case patterns.IfPattern(), If(children=parts):
                return self._each(pattern, node, pattern.parts, parts)
            case patterns.LetPattern(), Let() as let:
                return self._each(pattern, node, pattern.parts, (let.var, let.value, let.body))
            case DominatorPattern() as dominator, _:
                return self._visit(dominator.child, node) and self._dominates(dominator, node)
        return all(self._visit(target, node) for target in pattern.parts)

    def _each(
        self, whole: DFPattern, node: Node, parts: Sequence[DFPattern] | None, of: Sequence[Expr]
    ) -> bool:
        if parts is None:
            return True
        if len(parts) != len(of):
            return self._fail(whole, node, f"it has {len(of)} operands, not {len(parts)}")
        mark = len(self._trail)
        for part, operand in zip(parts, of, strict=True):
            if not self._visit(part, operand):
                self._undo(mark)
                return False
        return True

    def _call(self, pattern: CallPattern, call: Call) -> bool:
        earlier = self.failure
        if self._visit(pattern.op, call.op):
            if self._each(pattern, call, pattern.args, call.args):
                return True
            is_commutative = pattern.args and Trait.COMMUTATIVE in traits_of(call)
            return bool(is_commutative) and self._each(
                pattern, call, pattern.parts[:0:-1], call.args
            )
        if self.failure and self.failure is not earlier and isinstance(self.failure.node, Op):
            # An op has no place in the graph, so the call answers for it.
            is_named = isinstance(self.failure.pattern, patterns.ExprPattern)
            reason = f"its op is {call.op}" + ("" if is_named else f", and {self.failure.reason}")
            self.failure = Miss(pattern, call, reason, self.failure.progress)
        return any(self._visit(other, call) for other in _reassociations(pattern, call))

    def _dominates(self, pattern: DominatorPattern, child: Node) -> bool:
        if isinstance(child, Op):
            return False
        parts = [*sub_patterns(pattern.parent), *sub_patterns(pattern.path)]
        # Only what does not hang on earlier choices may be remembered for the next node.
        is_unconstrained = self._matched.keys().isdisjoint(parts)
        if is_unconstrained and (leak := self._leaks.get((pattern, child))):
            return self._fail(pattern, leak, _USED_OUTSIDE)
        if (region := self._paths_to_parent(pattern, child, is_unconstrained)) is None:
            return False
        users = self._graph.users
        for node in region:
            if any(user not in region and user is not child for user in users[node]):
                # The nodes between it and the child dominate less still, so they fail too.
                between = post_order(node, children=lambda n: [u for u in users[n] if u in region])
                self._leaks |= {(pattern, other): node for other in between[:-1] if region[other]}
                return self._fail(pattern, node, _USED_OUTSIDE)
        return True

    def _paths_to_parent(
        self, pattern: DominatorPattern, child: Expr, is_unconstrained: bool
    ) -> dict[Expr, bool] | None:
        """The parent and the nodes between it and `child`, if all ways back from `child` fit.

        With each comes whether a search that started from it would have gone the same way.
        """
        region: dict[Expr, bool] = {}
        pending = [(child, iter(_computed_operands(child)), is_unconstrained)]
        is_alive = self._leads_on(pattern, child)
        while pending and is_alive:
            if (node := next(pending[-1][1], None)) is None:
                pending.pop()
            elif node not in region:
                region[node] = False
                if not self._visit_as(pattern.parent, node, may_repeat=False):
                    is_alive = self._visit_as(pattern.path, node, may_repeat=True)
                    is_alive = is_alive and self._leads_on(pattern, node)
                    region[node] = is_unconstrained and pattern.parent not in self._matched
                    if is_alive:
                        pending.append((node, iter(_computed_operands(node)), region[node]))
        self._dead_ends.update((pattern, node) for node, _, is_fresh in pending if is_fresh)
        return region if is_alive else None

    def _leads_on(self, pattern: DominatorPattern, node: Expr) -> bool:
        if _computed_operands(node) and (pattern, node) not in self._dead_ends:
            return True
        return self._fail(pattern, node, "not every way back from it leads to the parent")

    def _visit_as(self, pattern: DFPattern, node: Expr, *, may_repeat: bool) -> bool:
        outer, self._may_repeat = self._may_repeat, may_repeat
        is_match = self._visit(pattern, node)
        self._may_repeat = outer
        return is_match


def _computed_operands(node: Expr) -> Sequence[Expr]:
    """What a dominated path follows. A call may take variables and constants on the side."""
    if isinstance(node, Call):
        return [arg for arg in node.args if not isinstance(arg, Var | Constant)]
    return node.children


def _binary(pattern: DFPattern, trait: Trait) -> tuple[DFPattern, ...] | None:
    """The op and the two operands of a pattern for a call of an op with this trait."""
    match pattern:
        case CallPattern(op=patterns.ExprPattern(expr=Op(traits=traits)), args=[_, _]):
            return pattern.parts if trait in traits else None
    return None


def _reassociations(pattern: CallPattern, call: Call) -> Iterator[DFPattern]:
    """The other bracketings of a product with a quotient: `a * b / c` against `a * (b / c)`."""
    own, inner = traits_of(call), list(map(traits_of, call.args))
    if Trait.PRODUCT in own and any(Trait.QUOTIENT in traits for traits in inner):
        if (quotient := _binary(pattern, Trait.QUOTIENT)) and (
            product := _binary(quotient[1], Trait.PRODUCT)
        ):
            (divide, _, divisor), (multiply, left, right) = quotient, product
            yield multiply(right, divide(left, divisor))
            yield multiply(left, divide(right, divisor))
    elif Trait.QUOTIENT in own and any(Trait.PRODUCT in traits for traits in inner):
        multiply, *factors = _binary(pattern, Trait.PRODUCT) or (pattern,)
        for factor, other in zip(factors, reversed(factors), strict=True):
            if quotient := _binary(factor, Trait.QUOTIENT):
                divide, dividend, divisor = quotient
                yield divide(multiply(dividend, other), divisor)
