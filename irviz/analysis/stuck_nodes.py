"""Two ways on for an inference whose open nodes all wait: their context, and a guess."""

from collections.abc import Iterable

from irviz.analysis.form_facts import BOOL_SCALAR
from irviz.analysis.ledger import Ledger
from irviz.ir import (
    UNKNOWN,
    Call,
    Expr,
    Fact,
    Function,
    FuncType,
    If,
    Let,
    Tuple,
    TupleType,
    Type,
    Var,
)
from irviz.ir.facts import NOTHING_KNOWN


def supply_from_context(ledger: Ledger) -> bool:
    """Type parameters by where they stand: as a condition, a branch, a result or an argument.

    False if that settles none.
    """
    facts, open_before = ledger.facts, len(ledger.open)
    pending = [demand for node in ledger.open for demand in _demands(node, ledger)]
    seen: set[Expr] = set()
    while pending:
        node, type_ = pending.pop()
        if node in facts or node in seen or type_ == UNKNOWN:
            continue
        seen.add(node)
        ledger.supply(node, type_)
        match ledger.definition(node), type_:
            case Tuple(fields=fields), TupleType():
                pending += zip(fields, type_.fields, strict=False)
            case Function(params=params, body=body), FuncType():
                pending += [(body, type_.ret_type), *zip(params, type_.arg_types, strict=False)]
            case If(true_branch=then, false_branch=otherwise), _:
                pending += [(then, type_), (otherwise, type_)]
            case (Let() | Var()) as result, _:
                pending.append((result, type_))
            case Call(op=Var() as callee, args=args), _ if all(arg in facts for arg in args):
                ledger.supply(callee, FuncType([facts[arg].type for arg in args], type_))
    return len(ledger.open) < open_before


def guess_types(ledger: Ledger, assumed: dict[Expr, Type]) -> bool:
    """Publish types ahead of the proof, to break cycles. False if there is none to guess.

    A declared type comes first. Else an If is `assumed` to be like its settled branch.
    """
    facts = ledger.facts
    guesses: dict[Expr, Type] = {}
    unsettled = [node for node in ledger.open if node not in facts]
    for node in unsettled:
        if isinstance(node, Var) and node.type_annotation is not None:
            guesses[node] = node.type_annotation
        elif isinstance(node, Function) and node.ret_type is not None:
            params = [facts[param].type for param in node.params if param in facts]
            if len(params) == len(node.params):
                guesses[node] = FuncType(params, node.ret_type)
    for node in () if guesses else unsettled:
        for branch in node.children[1:] if isinstance(node, If) else ():
            if branch in facts:
                guesses[node] = assumed.setdefault(node, facts[branch].type)
    for node, type_ in guesses.items():
        ledger.publish(node, Fact(type_))
    return bool(guesses)


def _demands(node: Expr, ledger: Ledger) -> Iterable[tuple[Expr, Type]]:
    """The types that `node` requires of other expressions."""

    def known(expr: Expr) -> Type:
        return ledger.facts.get(expr, NOTHING_KNOWN).type

    match node:
        case If(cond=cond, true_branch=then, false_branch=otherwise):
            return (cond, BOOL_SCALAR), (then, known(otherwise)), (otherwise, known(then))
        case Function(ret_type=Type() as declared):
            return [(node.body, declared)]
        case Let(var=Var(type_annotation=Type() as declared)):
            return [(node.value, declared)]
        case Call(op=Expr() as callee) if isinstance(type_ := known(callee), FuncType):
            return zip(node.args, type_.arg_types, strict=False)
    return ()
