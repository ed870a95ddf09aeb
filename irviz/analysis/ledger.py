"""The state of one inference: what is settled, what is open, and which node waits for which."""

from collections import defaultdict
from collections.abc import Sequence

from irviz.ir import Expr, Fact, GlobalVar, IRModule, Let, Type, Var


class Ledger:
    """`open` nodes are not settled yet, and `ready` are those of them to try again."""

    def __init__(self, module: IRModule) -> None:
        self.module = module
        self.facts: dict[Expr, Fact] = {}
        self.let_values: dict[Expr, Expr] = {}
        self.open: dict[Expr, None] = {}
        self.ready: list[Expr] = []
        self._waiters: defaultdict[Expr, dict[Expr, None]] = defaultdict(dict)

    def publish(self, node: Expr, fact: Fact) -> None:
        """Let the users of `node` go on with `fact`. If `node` is open, it is still checked."""
        self.facts[node] = fact
        if self._waiters:
            self.ready.extend(self._waiters.pop(node, ()))

    def settle(self, node: Expr, fact: Fact) -> None:
        """Take `fact` as the last word on `node`."""
        if self.open:
            self.open.pop(node, None)
        self.publish(node, fact)

    def wait(self, node: Expr, needed: Sequence[Expr]) -> bool:
        """Whether some of `needed` are unsettled, in which case they will wake `node`."""
        lacking = [expr for expr in needed if expr not in self.facts]
        for expr in lacking:
            self._waiters[expr][node] = None
        return bool(lacking)

    def supply(self, expr: Expr, type_: Type | None) -> None:
        """Give an untyped parameter the type that its user needs."""
        is_untyped = isinstance(expr, Var) and expr in self.open and expr not in self.let_values
        if is_untyped and type_ is not None:
            self.settle(expr, Fact(type_))

    def definition(self, expr: Expr) -> Expr:
        """What a Let, its variable or a global variable stands for. Anything else is itself."""
        while isinstance(expr, Let):
            expr = expr.body
        expr = self.let_values.get(expr, expr)
        return self.module[expr] if isinstance(expr, GlobalVar) and expr in self.module else expr
