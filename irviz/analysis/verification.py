"""Whether a module is well formed."""

from collections.abc import Iterator

from irviz import text
from irviz.analysis.ancestry import post_dominators
from irviz.analysis.inference import infer
from irviz.ir import Call, Expr, Function, IRModule, Op, Var, post_order
from irviz.ir.bodies import body_references, check_bodies
from irviz.ir.errors import IRVizError, TypeInferenceError
from irviz.ir.module import as_module
from irviz.ir.scopes import bound_by, free_vars, misbound, reused_variables


def verify(mod: IRModule | Expr) -> None:
    """Raise an error that names the place, unless `mod` is well formed.

    Each variable is bound once and used only in its scope, each subgraph takes what it uses as
    operands, and all that is certain to run is well typed. An op that irviz does not know is fine.
    """
    module = as_module(mod)
    for _, function in module.items():
        for node, reason in _faults(function):
            raise TypeInferenceError(f"ill-formed at {text.locate(node, module)}: {reason}")
    infer(module).check(reachable_only=True)


def fault_brought_in(before: IRModule, after: IRModule) -> TypeInferenceError | None:
    """What `verify` says of `after`, if it says nothing of `before`."""
    fault = _fault(after)
    return fault if fault and not _fault(before) else None


def _fault(module: IRModule) -> TypeInferenceError | None:
    try:
        verify(module)
    except TypeInferenceError as error:
        return error
    return None


def _faults(function: Function) -> Iterator[tuple[Expr, str]]:
    order = post_order(function)
    yield from misbound(order).items()
    binders: dict[Var, list[Expr]] = {node: [] for node in order if isinstance(node, Var)}
    for node in order:
        for variable in bound_by(node):
            if binders[variable][-1:] == [node]:
                yield variable, "it is a parameter twice"
            binders[variable].append(node)
        if type(node) is Call and isinstance(node.op, Op) and (bodies := body_references(node)):
            try:
                check_bodies(node)
            except IRVizError as error:
                yield node, str(error)
            for variable in (v for body in bodies for v in free_vars(node.args[body.operand])):
                yield variable, f"a subgraph of {node.op} uses it, but does not take it"
    inner = {variable: around for variable, around in binders.items() if function not in around}
    tree, reused = post_dominators(order) if inner else {}, reused_variables(order)
    for variable, around in inner.items():
        if not around:
            yield variable, "it is neither a parameter nor bound by let"
        elif (
            variable in post_order(function, skip=set(around))
            if variable in reused
            else tree[variable].meet(tree[around[0]])[0] is not tree[around[0]]
        ):
            yield variable, "it is used outside the let or the function that binds it"
