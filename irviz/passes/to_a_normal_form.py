"""ToANormalForm: bind every value to a variable with Let, in the order of evaluation.

A value is bound in the innermost scope that holds all its users, so one that only a branch needs
is computed only there. Fused functions and the subgraphs of ONNX ops keep their insides.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count

from irviz.analysis.ancestry import TreeNode
from irviz.ir import Call, Expr, Function, GlobalVar, If, Let, Op, Var, post_order
from irviz.ir.scopes import checked_let_values
from irviz.ir.traversal import outside_bodies
from irviz.passes.editing import for_each_function, is_primitive
from irviz.passes.inlining import with_own_parameters
from irviz.passes.manager import Pass, built_in


@built_in
def ToANormalForm() -> Pass:
    """Turn the graph into a sequence of Let bindings whose operands are all variables."""
    return for_each_function("ToANormalForm", 1, _to_lets)


class _Bindings(TreeNode):
    """The bindings of a function's body, a branch or a Let. An inner Let's are listed in place."""

    __slots__ = ("entries",)

    def __init__(self, parent: TreeNode | None = None) -> None:
        super().__init__(parent)
        self.entries: list[tuple[Var, Expr, Expr] | _Bindings] = []

    def around(self, result: Expr) -> Expr:
        """`result` under the bindings."""
        pending: list[tuple[Var, Expr, Expr] | _Bindings] = [self]
        while pending:
            entry = pending.pop()
            if isinstance(entry, _Bindings):
                pending.extend(entry.entries)
            else:
                variable, value, source = entry
                result = Let(variable, value, result).with_origin(source.origin.part(named=False))
        return result


def _to_lets(function: Function, module: object) -> Expr:
    order = post_order(with_own_parameters(function), children=_in_binding_order)
    scopes, inner = _find_scopes(order)
    own_names: dict[Expr, Var] = {}
    for variable, value in checked_let_values(order[::-1]).items():
        if isinstance(variable, Var) and not isinstance(value, Var | GlobalVar):
            own_names.setdefault(value, variable)
    aliases: dict[Expr, Let] = {
        let.var: let
        for let in order
        if isinstance(let, Let) and own_names.get(let.value) is not let.var
    }
    return _Binder(scopes, inner, own_names, aliases).bind_all(order)


def _in_binding_order(node: Expr) -> Sequence[Expr]:
    if isinstance(node, Call) and not isinstance(node.op, Op):
        return (*node.args, node.op)
    if isinstance(node, If):
        # TVM's order, which shows in the order of the values that both branches share.
        return node.children[::-1]
    return () if is_primitive(node) else outside_bodies(node)


def _find_scopes(
    order: Sequence[Expr],
) -> tuple[dict[Expr, _Bindings], dict[Expr, list[_Bindings]]]:
    """The scope that binds each node, and the scopes that each opens."""
    scopes = {order[-1]: _Bindings()}
    inner: dict[Expr, list[_Bindings]] = {}
    for node in reversed(order):
        here, operands = scopes[node], _in_binding_order(node)
        if isinstance(node, If):
            inner[node] = [_Bindings(here), _Bindings(here)]
            used_in = [*inner[node], here]
        elif isinstance(node, Function | Let):
            inner[node] = [_Bindings(here)]
            used_in = inner[node] * len(operands)
        else:
            used_in = [here] * len(operands)
        for operand, scope in zip(operands, used_in, strict=True):
            meeting, _ = scope.meet(scopes.get(operand, scope))
            assert isinstance(meeting, _Bindings)
            scopes[operand] = meeting
    return scopes, inner


class _Binder:
    def __init__(
        self,
        scopes: dict[Expr, _Bindings],
        inner: dict[Expr, list[_Bindings]],
        own_names: dict[Expr, Var],
        aliases: dict[Expr, Let],
    ) -> None:
        self._scopes, self._inner = scopes, inner
        self._own_names, self._aliases = own_names, aliases
        self._atoms: dict[Expr, Expr] = {}
        self._numbers: Iterator[int] = count()

    def bind_all(self, order: Sequence[Expr]) -> Expr:
        for node in order[:-1]:
            if (let := self._aliases.get(node)) is not None and let.value in self._atoms:
                self._inner[let][0].entries.append((let.var, self._atoms[let.value], let))
            self._atoms[node] = node if isinstance(node, Var | GlobalVar) else self._bind(node)
        return self._value(order[-1])

    def _bind(self, node: Expr) -> Var:
        variable = self._own_names.get(node)
        if variable is None:
            variable = Var(f"x_{next(self._numbers)}").with_origin(node.origin.part(named=False))
        value = self._value(node)
        self._scopes[node].entries.append((variable, value, node))
        return variable

    def _value(self, node: Expr) -> Expr:
        atoms = self._atoms
        if isinstance(node, Let):
            self._scopes[node].entries.append(self._inner[node][0])
            return atoms[node.body]
        if isinstance(node, If):
            otherwise, then = self._inner[node]
            branches = (
                then.around(atoms[node.true_branch]),
                otherwise.around(atoms[node.false_branch]),
            )
            return node.with_children([atoms[node.cond], *branches])
        if is_primitive(node):
            return node
        if isinstance(node, Function):
            return node.replace(body=self._inner[node][0].around(atoms[node.body]), unused=())
        return node.with_children([atoms.get(child, child) for child in node.children])
