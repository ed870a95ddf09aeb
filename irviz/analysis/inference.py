"""Type inference, with the known elements of small tensors worked out beside the types.

One sweep from the operands up settles nearly everything. A node that cannot be settled yet, such
as the user of an untyped weight or a recursive call, waits for what it lacks and is woken by it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial

from irviz import text
from irviz.analysis import form_facts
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
    Tuple,
    TupleGetItem,
    TupleType,
    Type,
    Var,
    post_order,
)
from irviz.ir.collector import collector_paused
from irviz.ir.errors import IRVizError, TypeInferenceError, TypeRuleError, UnsupportedError
from irviz.ir.facts import NOTHING_KNOWN
from irviz.ir.types import join_types, merge_types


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
        self._waiters: defaultdict[Expr, dict[Expr, None]] = defaultdict(dict)
        self._open: dict[Expr, None] = {}
        self._ready: list[Expr] = []
        self._op_results: dict[Hashable, Fact] = {}
        self._typed_by_bodies: set[Expr] = set()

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
        self._open.update(dict.fromkeys(order))
        if lets := [node for node in order if type(node) is Let]:
            self._note_lets(lets, roots)
        self._solve(order)
        if self._open:
            self._solve_stuck_nodes()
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

    def _note_lets(self, lets: Sequence[Let], roots: Sequence[Expr]) -> None:
        values: dict[Expr, Expr] = {let.var: let.value for let in lets}
        self._let_values |= values
        # Two functions of a module may each bind one variable, as a copy of a function does.
        for root in roots if len(values) < len(lets) else ():
            first: dict[Expr, Expr] = {}
            for node in post_order(root):
                if type(node) is Let and first.setdefault(node.var, node.value) is not node.value:
                    self._give_up(node.var, "two lets bind it: make a new variable for each")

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
                self._publish(node, form_facts.with_declared_type(node, fact))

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

    def _solve_stuck_nodes(self) -> None:
        """Settle what one sweep could not. A guess that proves too narrow is widened and redone."""
        stuck = list(self._open)
        assumed: dict[Expr, Type] = {}
        while True:
            while self._open and (self._supply_from_context() or self._guess_types(assumed)):
                self._solve([])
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
            self._open = dict.fromkeys(stuck)
            self._solve(stuck)

    def _supply_from_context(self) -> bool:
        """Type parameters by where they stand: as a condition, a branch, a result, an argument."""
        open_before = len(self._open)
        pending = [demand for node in self._open for demand in self._demands(node)]
        seen: set[Expr] = set()
        while pending:
            node, type_ = pending.pop()
            if node in self.facts or node in seen or type_ == UNKNOWN:
                continue
            seen.add(node)
            self._supply(node, type_)
            match self._definition(node), type_:
                case Tuple(fields=fields), TupleType():
                    pending += zip(fields, type_.fields, strict=False)
                case Function(params=params, body=body), FuncType():
                    pending += [(body, type_.ret_type), *zip(params, type_.arg_types, strict=False)]
                case If(true_branch=then, false_branch=otherwise), _:
                    pending += [(then, type_), (otherwise, type_)]
                case (Let() | Var()) as result, _:
                    pending.append((result, type_))
                case Call(op=Var() as callee, args=args), _ if all(a in self.facts for a in args):
                    self._supply(callee, FuncType([self.facts[a].type for a in args], type_))
        return len(self._open) < open_before

    def _demands(self, node: Expr) -> Iterable[tuple[Expr, Type]]:
        """The types that `node` requires of other expressions."""

        def known(expr: Expr) -> Type:
            return self.facts.get(expr, NOTHING_KNOWN).type

        match node:
            case If(cond=cond, true_branch=then, false_branch=otherwise):
                branches = (then, known(otherwise)), (otherwise, known(then))
                return (cond, form_facts.BOOL_SCALAR), *branches
            case Function(ret_type=Type() as declared):
                return [(node.body, declared)]
            case Let(var=Var(type_annotation=Type() as declared)):
                return [(node.value, declared)]
            case Call(op=Expr() as callee) if isinstance(type_ := known(callee), FuncType):
                return zip(node.args, type_.arg_types, strict=False)
        return ()

    def _definition(self, expr: Expr) -> Expr:
        """What a Let, its variable or a global variable stands for. Anything else is itself."""
        while isinstance(expr, Let):
            expr = expr.body
        expr = self._let_values.get(expr, expr)
        return self.module[expr] if isinstance(expr, GlobalVar) and expr in self.module else expr

    def _guess_types(self, assumed: dict[Expr, Type]) -> bool:
        """Publish types ahead of the proof, to break cycles. The nodes stay open to be checked.

        A declared type comes first. Else an If is `assumed` to be like its settled branch.
        """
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
                    guesses[node] = assumed.setdefault(node, self.facts[branch].type)
        for node, type_ in guesses.items():
            self._publish(node, Fact(type_))
        return bool(guesses)

    def _wait(self, node: Expr, needed: Sequence[Expr]) -> bool:
        """Whether some of `needed` are unsettled, in which case they will wake `node`."""
        lacking = [expr for expr in needed if expr not in self.facts]
        for expr in lacking:
            self._waiters[expr][node] = None
        return bool(lacking)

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
        if self._wait(node, needed):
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
                self._open.pop(node, None)
                self._publish(node, fact)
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
        definition = self._definition(callee)
        if isinstance(definition, Function):
            for param, arg in zip(definition.params, call.args, strict=False):
                for target, source in ((param, arg), (arg, param)):
                    if source in self.facts:
                        self._supply(target, self.facts[source].type)
        if self._wait(call, call.children):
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
