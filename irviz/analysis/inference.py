"""Type inference, with the known elements of small tensors worked out beside the types.

One sweep from the operands up settles nearly everything. A node that cannot be settled yet, such
as the user of an untyped weight or a recursive call, waits for what it lacks and is woken by it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

from irviz import text
from irviz.analysis.op_facts import result_fact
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
    TensorType,
    Tuple,
    TupleGetItem,
    Type,
    Var,
    post_order,
)
from irviz.ir.errors import IRVizError, TypeInferenceError, TypeRuleError, UnsupportedError
from irviz.ir.facts import NOTHING_KNOWN, can_know_elements
from irviz.ir.types import join_types, merge_types

_BOOL_SCALAR = TensorType((), "bool")


class Inference:
    """The facts about expressions, worked out on demand and remembered.

    It never raises for an ill-typed program: the failing node's type is unknown, and the reason
    is in `errors`. `module` resolves global variables.
    """

    def __init__(self, module: IRModule | None = None) -> None:
        self.module = module or IRModule()
        self.facts: dict[Expr, Fact] = {}
        self.errors: dict[Expr, str] = {}
        self._roots: list[Expr] = []
        self._let_values: dict[Expr, Expr] = {}
        self._waiters: defaultdict[Expr, list[Expr]] = defaultdict(list)
        self._open: dict[Expr, None] = {}
        self._ready: list[Expr] = []
        self._op_results: dict[Hashable, Fact] = {}

    def fact(self, expr: Expr) -> Fact:
        """What is known of `expr`. Only the nodes under it that are new cost anything."""
        if expr not in self.facts:
            self.add(expr)
        return self.facts[expr]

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
        self._let_values.update((node.var, node.value) for node in order if type(node) is Let)
        self._open.update(dict.fromkeys(order))
        self._solve(order)
        while self._open and self._guess_recursive_types():
            self._solve([])
        for node in list(self._open):
            if isinstance(node, Var) and node not in self._let_values:
                self._give_up(node, "its type cannot be inferred: give it one")
        for node in list(self._open):
            self._give_up(node, "its type depends on itself: declare the function's result type")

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
        if type(node) is Call and isinstance(node.op, Op):
            # The op's rule says what its bodies are called with, so they are typed from there.
            return [arg for arg in node.args if type(arg) is not Function]
        if type(node) is GlobalVar and node in self.module:
            return (self.module[node],)
        return node.children

    def _solve(self, order: Sequence[Expr]) -> None:
        self._ready.extend(reversed(order))
        while self._ready:
            node = self._ready.pop()
            if node not in self._open:
                continue
            try:
                fact = self._derive(node)
            except UnsupportedError:  # Our gap, not the program's fault. Running it says so.
                fact = NOTHING_KNOWN
            except Exception as error:  # A user's rule may fail in any way on a malformed call.
                ours = isinstance(error, IRVizError)
                self.errors[node] = str(error) if ours else f"{type(error).__name__}: {error}"
                fact = NOTHING_KNOWN
            if fact is not None:
                del self._open[node]
                self._publish(node, _with_declared_type(node, fact))

    def _publish(self, node: Expr, fact: Fact) -> None:
        self.facts[node] = fact
        if self._waiters:
            self._ready.extend(self._waiters.pop(node, ()))

    def _give_up(self, node: Expr, reason: str) -> None:
        if node in self._open:
            del self._open[node]
            self.errors[node] = reason
            self._publish(node, NOTHING_KNOWN)
            self._solve([])

    def _guess_recursive_types(self) -> bool:
        """Publish types ahead of the proof, to break cycles. The nodes stay open to be checked."""
        guesses: dict[Expr, Type] = {}
        unsettled = [node for node in self._open if node not in self.facts]
        for node in unsettled:
            if isinstance(node, Var) and node.type_annotation is not None:
                guesses[node] = node.type_annotation
            elif isinstance(node, Function) and node.ret_type is not None:
                params = [self.facts[param].type for param in node.params if param in self.facts]
                if len(params) == len(node.params):
                    guesses[node] = FuncType(params, node.ret_type)
        for node in () if guesses else unsettled:
            for branch in node.children[1:] if isinstance(node, If) else ():
                if branch in self.facts:
                    guesses[node] = self.facts[branch].type
        for node, type_ in guesses.items():
            self._publish(node, Fact(type_))
        return bool(guesses)

    def _wait(self, node: Expr, needed: Sequence[Expr]) -> bool:
        """Whether some of `needed` are unsettled, in which case they will wake `node`."""
        lacking = [expr for expr in needed if expr not in self.facts]
        for expr in lacking:
            self._waiters[expr].append(node)
        return bool(lacking)

    def _derive(self, node: Expr) -> Fact | None:
        if isinstance(node, Call):
            if isinstance(node.op, Op):
                return self._op_call(node, node.op)
            return self._function_call(node, node.op)
        if isinstance(node, Constant):
            return _constant(node)
        if isinstance(node, Var):
            return self._variable(node)
        needed = self._dependencies(node)
        if self._wait(node, needed):
            return None
        parts = tuple([self.facts[expr] for expr in needed])
        match node:
            case Tuple():
                return Fact.of_fields(parts)
            case TupleGetItem():
                return parts[0].field(node.index)
            case If():
                return _branching(*parts)
            case Function():
                return _function(node, parts)
            case GlobalVar() if not parts:
                raise TypeRuleError(f"the module has no function @{node.name_hint}")
        return parts[-1]

    def _variable(self, var: Var) -> Fact | None:
        if isinstance(var, Operand):
            return var.fact
        annotation = var.type_annotation
        if (value := self._let_values.get(var)) is None:
            return None if annotation is None else Fact(annotation)
        if self._wait(var, [value]):
            return None
        fact = self.facts[value]
        if annotation is None or annotation == fact.type:
            return fact
        if not annotation.is_compatible(fact.type):
            raise TypeRuleError(f"it is declared {annotation}, but its value is {fact.type}")
        return Fact(merge_types(annotation, fact.type))

    def _supply(self, expr: Expr, type_: Type | None) -> None:
        """Give an untyped parameter the type that its user needs."""
        is_untyped = isinstance(expr, Var) and expr in self._open and expr not in self._let_values
        if is_untyped and type_ is not None:
            del self._open[expr]
            self._publish(expr, Fact(type_))

    def _op_call(self, call: Call, op: Op) -> Fact | None:
        tensors = self._dependencies(call)
        if op.backward is not None and not all(arg in self.facts for arg in tensors):
            known = [self.facts[arg].type if arg in self.facts else None for arg in call.args]
            if UNKNOWN not in known:
                for arg, type_ in zip(call.args, op.backward(*known, **call.attrs), strict=False):
                    self._supply(arg, type_)
        if self._wait(call, tensors):
            return None
        if len(tensors) < len(call.args):
            return self._op_call_with_bodies(call, op)
        operands = [self.facts[arg] for arg in call.args]
        # Models repeat their blocks, and a decomposition is much dearer than a look-up.
        key = id(op), call.attrs, *[operand.key for operand in operands]
        if (fact := self._op_results.get(key)) is None:
            fact = result_fact(op, operands, call.attrs, self._decomposition)
            self._op_results[key] = fact
        return fact

    def _op_call_with_bodies(self, call: Call, op: Op) -> Fact:
        operands = [
            Fact(UNKNOWN, apply=partial(self._apply_body, arg))
            if isinstance(arg, Function)
            else self.facts[arg]
            for arg in call.args
        ]
        try:
            return result_fact(op, operands, call.attrs, self._decomposition)
        finally:
            for arg in call.args:
                if isinstance(arg, Function) and arg not in self.facts:
                    self._apply_body(arg, *[Fact(p.type_annotation or UNKNOWN) for p in arg.params])

    def _apply_body(self, body: Function, *arguments: Fact) -> Fact:
        if len(arguments) != len(body.params):
            raise TypeRuleError(f"a body of {len(body.params)} inputs is given {len(arguments)}")
        inner = self._nested()
        inner.facts.update(zip(body.params, arguments, strict=True))
        result = inner.fact(body.body)
        inner.add(*body.unused)
        inner.facts[body] = Fact(FuncType([fact.type for fact in arguments], result.type))
        # A loop's rule may try several types. The last try is the one that holds.
        for node in post_order(body):
            self.facts[node] = inner.facts[node]
            self.errors.pop(node, None)
            if node in inner.errors:
                self.errors[node] = inner.errors[node]
        return result

    def _decomposition(self, expr: Expr) -> Fact:
        inner = self._nested()
        fact = inner.fact(expr)
        for reason in inner.errors.values():
            raise TypeRuleError(reason)
        return fact

    def _nested(self) -> Inference:
        inner = Inference(self.module)
        inner._op_results = self._op_results
        return inner

    def _function_call(self, call: Call, callee: Expr) -> Fact | None:
        definition = self._let_values.get(callee, callee)
        if isinstance(definition, GlobalVar) and definition in self.module:
            definition = self.module[definition]
        if isinstance(definition, Function):
            for param, arg in zip(definition.params, call.args, strict=False):
                for target, source in ((param, arg), (arg, param)):
                    if source in self.facts:
                        self._supply(target, self.facts[source].type)
        if self._wait(call, call.children):
            return None
        return _applied(self.facts[callee].type, [self.facts[arg].type for arg in call.args])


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


def _constant(node: Constant) -> Fact:
    tensor = node.tensor
    is_known = tensor.missing is None and can_know_elements(tensor.type)
    return Fact(tensor.type, tensor.array if is_known else None)


def _branching(condition: Fact, then: Fact, otherwise: Fact) -> Fact:
    if not condition.type.is_compatible(_BOOL_SCALAR):
        raise TypeRuleError(f"the condition must be a bool scalar, got {condition.type}")
    if not then.type.is_compatible(otherwise.type):
        raise TypeRuleError(f"one branch gives {then.type} and the other {otherwise.type}")
    return Fact(join_types(then.type, otherwise.type))


def _function(function: Function, parts: Sequence[Fact]) -> Fact:
    result, declared = parts[-1].type, function.ret_type or UNKNOWN
    if not declared.is_compatible(result):
        raise TypeRuleError(f"it is declared to return {declared}, but its body gives {result}")
    params = [part.type for part in parts[: len(function.params)]]
    return Fact(FuncType(params, merge_types(result, declared)))


def _applied(callee: Type, arguments: Sequence[Type]) -> Fact:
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
    return Fact(callee.ret_type)


def _with_declared_type(node: Expr, fact: Fact) -> Fact:
    """Fall back on the file's word only where inference has none: files are often stale."""
    if node.span is None or node.span.declared is None:
        return fact
    lacks_rank = isinstance(fact.type, TensorType) and not fact.type.has_rank
    if (lacks_rank or fact.type == UNKNOWN) and fact.type.is_compatible(node.span.declared):
        return Fact(merge_types(fact.type, node.span.declared))
    return fact
