"""Type inference, with the known elements of small tensors worked out beside the types.

One sweep from the operands up settles nearly everything. A node that cannot be settled yet, such
as the user of an untyped weight or a recursive call, waits for what it lacks and is woken by it.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial

from irviz import text
from irviz.analysis import form_facts
from irviz.analysis.ledger import Ledger
from irviz.analysis.op_facts import result_fact
from irviz.analysis.stuck_nodes import guess_types, supply_from_context
from irviz.analysis.type_limits import check_size
from irviz.ir import (
    UNKNOWN,
    Call,
    Constant,
    Expr,
    Fact,
    Function,
    FuncType,
    GlobalVar,
    If,
    IRModule,
    Let,
    Op,
    Operand,
    Tuple,
    TupleGetItem,
    Type,
    Var,
    post_order,
)
from irviz.ir.collector import collector_paused
from irviz.ir.errors import IRVizError, TypeInferenceError, TypeRuleError, UnsupportedError
from irviz.ir.facts import NOTHING_KNOWN
from irviz.ir.scopes import let_values, misbound
from irviz.ir.traversal import outside_bodies
from irviz.ir.types import join_types, merge_types

MAX_BODY_TRIES = 64


class Inference:
    """The facts about expressions, worked out on demand and remembered.

    It never raises for an ill-typed program: the failing node's type is unknown, and the reason
    is in `errors`. `module` resolves global variables.
    """

    def __init__(self, module: IRModule | None = None) -> None:
        self.module = module or IRModule()
        self._ledger = Ledger(self.module)
        self.facts = self._ledger.facts
        self.errors: dict[Expr, str] = {}
        self._roots: list[Expr] = []
        self._op_results: dict[Hashable, Fact] = {}
        self._typed_by_bodies: set[Expr] = set()
        self._body_tries: dict[Function, dict[Hashable, Inference]] = {}
        self._is_nested = False

    def fact(self, expr: Expr) -> Fact:
        """What is known of `expr`. Only the nodes under it that are new cost anything."""
        facts = self.facts
        if (fact := facts.get(expr)) is not None:
            return fact
        is_op_call = type(expr) is Call and isinstance(expr.op, Op)
        if is_op_call and all(map(facts.__contains__, expr.children)):
            # A sweep asks about one new call at a time, which needs no walk.
            self._roots.append(expr)
            self._try(expr)
        else:
            self.add(expr)
        return facts[expr]

    def type(self, expr: Expr) -> Type:
        """The type of `expr`."""
        return self.fact(expr).type

    def assume(self, expr: Expr, fact: Fact) -> None:
        """Take `fact` for `expr`, such as a parameter's type in one run. Call it before any use."""
        self.facts[expr] = fact

    def add(self, *roots: Expr) -> None:
        """Infer everything under `roots`, and the global functions that they refer to."""
        self._roots.extend(roots)
        order = post_order(roots, skip=self.facts, children=self._dependencies)
        self._note_variables(order, roots)
        facts, ledger = self.facts, self._ledger
        for node in order:
            if node not in facts:
                self._try(node)
            if ledger.ready:
                self._solve_ready_nodes()
        if ledger.open:
            self._solve_stuck_nodes([node for node in order if node in ledger.open])
            self._give_up_open_nodes()

    def check(self, *, reachable_only: bool = False) -> None:
        """Raise the first error, if there is one, naming its place.

        `reachable_only` passes over unused nodes and the bodies of ops. Exporters leave branches
        there that are ill-typed for the very shapes for which they are not taken.
        """
        errors = self.errors
        if errors and reachable_only:
            reachable = set(post_order(self._roots, children=self._used_dependencies))
            errors = {node: reason for node, reason in errors.items() if node in reachable}
        for node, reason in errors.items():
            place = place_of(node, self.module, self._roots)
            raise TypeInferenceError(f"type error at {place}: {reason}")

    def _used_dependencies(self, node: Expr) -> Sequence[Expr]:
        return (node.body,) if isinstance(node, Function) else self._dependencies(node)

    def _dependencies(self, node: Expr) -> Sequence[Expr]:
        if type(node) is GlobalVar and node in self.module:
            return (self.module[node],)
        # An op's rule says what its bodies are called with, so they are typed from there.
        return outside_bodies(node)

    def _note_variables(self, order: Sequence[Expr], roots: Sequence[Expr]) -> None:
        lets: list[Let] = []
        for node in order:
            if type(node) is Let:
                lets.append(node)
            elif type(node) is Var and node.type_annotation is None:
                # A call may type the parameter of a function that the sweep has yet to reach.
                self._ledger.open[node] = None
        values, known = self._ledger.let_values, len(self._ledger.let_values)
        values.update(let_values(lets))
        # Two functions of a module may each bind one variable, as a copy of a function does.
        for root in roots if lets and (len(values) < known + len(lets) or misbound(order)) else ():
            for variable, reason in misbound(post_order(root)).items():
                self._give_up(variable, reason)

    def _try(self, node: Expr) -> None:
        try:
            fact = self._derive(node)
            if fact is not None and type(node) in (Tuple, Function):
                check_size(fact.type)
        except UnsupportedError:  # Our gap, not the program's fault. Running it says so.
            fact = NOTHING_KNOWN
        except Exception as error:  # A user's rule may fail in any way on a malformed call.
            ours = isinstance(error, IRVizError)
            self.errors[node] = str(error) if ours else f"{type(error).__name__}: {error}"
            fact = NOTHING_KNOWN
        if fact is None:
            self._ledger.open[node] = None
        else:
            self._ledger.settle(node, form_facts.with_declared_type(node, fact))

    def _solve_ready_nodes(self) -> None:
        ledger = self._ledger
        while ledger.ready:
            if (node := ledger.ready.pop()) in ledger.open:
                self._try(node)

    def _solve_stuck_nodes(self, stuck: Sequence[Expr]) -> None:
        """Settle what one sweep could not. A guess that proves too narrow is widened and redone."""
        ledger = self._ledger
        ledger.open = dict.fromkeys(stuck)
        assumed: dict[Expr, Type] = {}
        while True:
            while ledger.open and (supply_from_context(ledger) or guess_types(ledger, assumed)):
                self._solve_ready_nodes()
            widened = {
                node: join_types(type_, self.facts[node].type)
                for node, type_ in assumed.items()
                if node in self.facts and node not in self.errors
            }
            if widened.items() <= assumed.items():
                return
            assumed |= widened
            for node in stuck:
                self.facts.pop(node, None)
                self.errors.pop(node, None)
            ledger.open = dict.fromkeys(stuck)
            ledger.ready.extend(reversed(stuck))
            self._solve_ready_nodes()

    def _give_up_open_nodes(self) -> None:
        ledger = self._ledger
        for node in list(ledger.open):
            if node in ledger.open and isinstance(node, Var) and node not in ledger.let_values:
                self._give_up(node, "its type cannot be inferred: give it one")
        for node in list(ledger.open):
            if node in ledger.open:
                reason = "its type depends on itself: declare the function's result type"
                self._give_up(node, reason)

    def _give_up(self, node: Expr, reason: str) -> None:
        self.errors[node] = reason
        self._ledger.settle(node, NOTHING_KNOWN)
        self._solve_ready_nodes()

    def _derive(self, node: Expr) -> Fact | None:
        if isinstance(node, Call):
            if isinstance(node.op, Op):
                return self._op_call(node, node.op)
            return self._function_call(node, node.op)
        if isinstance(node, Constant):
            return form_facts.constant_fact(node)
        if isinstance(node, Var):
            return self._variable(node)
        needed = self._dependencies(node)
        if self._ledger.wait(node, needed):
            return None
        parts = tuple([self.facts[expr] for expr in needed])
        match node:
            case Tuple():
                return Fact.of_fields(parts)
            case TupleGetItem():
                return parts[0].field(node.index)
            case If():
                return form_facts.if_fact(*parts)
            case Function():
                return form_facts.function_fact(node, parts)
            case GlobalVar() if not parts:
                raise TypeRuleError(f"the module has no function @{node.name_hint}")
        return parts[-1]

    def _variable(self, var: Var) -> Fact | None:
        if isinstance(var, Operand):
            return var.fact
        annotation = var.type_annotation
        if (value := self._ledger.let_values.get(var)) is None:
            return None if annotation is None else Fact(annotation)
        if self._ledger.wait(var, [value]):
            return None
        fact = self.facts[value]
        if annotation is None or annotation == fact.type:
            return fact
        if not annotation.is_compatible(fact.type):
            raise TypeRuleError(f"it is declared {annotation}, but its value is {fact.type}")
        return Fact(merge_types(annotation, fact.type))

    def _op_call(self, call: Call, op: Op) -> Fact | None:
        facts = self.facts
        # Models repeat their blocks, and a decomposition is much dearer than a look-up.
        parts: list[Hashable] = [id(op), call.attrs]
        for arg in call.args:
            if (operand := facts.get(arg)) is None or type(arg) is Function:
                return self._unready_op_call(call, op)
            parts.append(operand.key)
        key = tuple(parts)
        if (fact := self._op_results.get(key)) is None:
            operands = [facts[arg] for arg in call.args]
            fact = result_fact(op, operands, call.attrs, self._decomposition)
            check_size(fact.type)
            self._op_results[key] = fact
        return fact

    def _unready_op_call(self, call: Call, op: Op) -> Fact | None:
        """A call with an operand that is unsettled, or is a body."""
        tensors = outside_bodies(call)
        if op.backward is not None and not all(arg in self.facts for arg in tensors):
            known = [self.facts[arg].type if arg in self.facts else None for arg in call.args]
            if UNKNOWN not in known:
                for arg, type_ in zip(call.args, op.backward(*known, **call.attrs), strict=False):
                    self._ledger.supply(arg, type_)
        if self._ledger.wait(call, tensors):
            return None
        if len(tensors) < len(call.args):
            return self._op_call_with_bodies(call, op)
        return self._op_call(call, op)

    def _op_call_with_bodies(self, call: Call, op: Op) -> Fact:
        operands = [
            self._body_fact(arg) if isinstance(arg, Function) else self.facts[arg]
            for arg in call.args
        ]
        if not self._is_nested:
            self._body_tries = {}
        try:
            fact = result_fact(op, operands, call.attrs, self._decomposition)
            check_size(fact.type)
            return fact
        finally:
            for arg in call.args:
                if isinstance(arg, Function) and arg not in self.facts:
                    self._apply_body(arg, *[Fact(p.type_annotation or UNKNOWN) for p in arg.params])

    def _body_fact(self, body: Function) -> Fact:
        declared = FuncType([param.type_annotation or UNKNOWN for param in body.params], UNKNOWN)
        return Fact(declared, apply=partial(self._apply_body, body))

    def _apply_body(self, body: Function, *arguments: Fact) -> Fact:
        if len(arguments) != len(body.params):
            raise TypeRuleError(f"a body of {len(body.params)} inputs is given {len(arguments)}")
        inner = self._try_body(body, arguments)
        # A loop's rule may try several types. The last try is the one that holds.
        own = set(post_order(body))
        for node, fact in inner.facts.items():
            if node in own:
                self.facts[node] = fact
                self.errors.pop(node, None)
                if node in inner.errors:
                    self.errors[node] = inner.errors[node]
            elif node not in self.facts or node in self._typed_by_bodies:
                # It is in a global function, whose parameters only this body can type.
                self._typed_by_bodies.add(node)
                self._ledger.settle(node, fact)
        return inner.facts[body.body]

    def _try_body(self, body: Function, arguments: Sequence[Fact]) -> Inference:
        """Each try of a loop tries the loops in it again, so tries are remembered and limited."""
        tries = self._body_tries.setdefault(body, {})
        if len(tries) >= MAX_BODY_TRIES:
            arguments = [NOTHING_KNOWN] * len(arguments)
        key = tuple([fact.key for fact in arguments])
        if key not in tries:
            inner = self._nested()
            inner.facts.update(zip(body.params, arguments, strict=True))
            result = inner.type(body.body)
            inner.add(*body.unused)
            inner.facts[body] = Fact(FuncType([fact.type for fact in arguments], result))
            tries[key] = inner
        return tries[key]

    def _decomposition(self, expr: Expr) -> Fact:
        inner = self._nested()
        fact = inner.fact(expr)
        for reason in inner.errors.values():
            raise TypeRuleError(reason)
        return fact

    def _nested(self) -> Inference:
        inner = Inference(self.module)
        inner._op_results, inner._body_tries = self._op_results, self._body_tries
        inner._is_nested = True
        return inner

    def _function_call(self, call: Call, callee: Expr) -> Fact | None:
        definition = self._ledger.definition(callee)
        if isinstance(definition, Function):
            for param, arg in zip(definition.params, call.args, strict=False):
                for target, source in ((param, arg), (arg, param)):
                    if source in self.facts:
                        self._ledger.supply(target, self.facts[source].type)
        if self._ledger.wait(call, call.children):
            return None
        arguments = [self.facts[arg].type for arg in call.args]
        return form_facts.call_fact(self.facts[callee].type, arguments)


@collector_paused()
def infer(program: IRModule | Expr) -> Inference:
    """The facts about every expression of `program`. Errors are kept, not raised."""
    if isinstance(program, IRModule):
        inference = Inference(program.copy())
        inference.add(*program.functions.values())
    else:
        inference = Inference()
        inference.add(program)
    return inference


def place_of(node: Expr, module: IRModule, roots: Sequence[Expr] = ()) -> str:
    """Where `node` is, for a message: in `module` if it is there, else under one of `roots`."""
    if node in set(post_order(module.functions.values())):
        return text.locate(node, module)
    return text.locate(node, next((root for root in roots if node in set(post_order(root))), node))


def fact_of(expr: Expr) -> Fact:
    """The fact about a small expression, for a decomposition that needs the type of a part."""
    return Inference()._decomposition(expr)
