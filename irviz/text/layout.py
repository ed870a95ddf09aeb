"""Decides what gets a `%N`, and in which block it is written. The printer and the IDs share it.

The order is TVM's. Operands are visited before their user, but get their numbers only when that
user is visited, side by side. An expression that ends a block or is the value of a `let` stays in
place, with no number, unless something else uses it too.
"""

from collections import Counter
from collections.abc import Iterator

from irviz.ir import Call, Constant, Expr, Function, GlobalVar, If, Let, Op, Var, post_order
from irviz.text.steps import Step, run

ATOMS = (Var, Constant, GlobalVar)
COMPOUNDS = (If, Let, Function)


class TextLayout:
    """The plan of the text of one expression.

    numbers: the `%N` of each expression that has one.
    visited: every expression, in the order in which names and `meta` indices are given out.
    top, blocks: the statements before the root, and those of each block by its owner and
        position. A variable stands for its `free_var` line, and anything else for `%N = ...`.
    """

    def __init__(self, root: Expr) -> None:
        self.numbers: dict[Expr, int] = {}
        self.visited: dict[Expr, None] = {}
        self.top: list[Expr] = []
        self.blocks: dict[tuple[Expr, int], list[Expr]] = {}
        self._block = self.top
        self._undeclared: set[Expr] = set()
        self._uses = Counter(child for node in post_order(root) for child in node.children)
        run(self._place(root))

    def _place(self, expr: Expr) -> Step[None]:
        yield self._visit(expr)
        if self._uses[expr] > 1 or isinstance(expr, Var):
            self._refer_to(expr)

    def _refer_to(self, expr: Expr) -> None:
        if expr in self._undeclared:
            self._undeclared.remove(expr)
            self._block.append(expr)
        elif expr not in self.numbers and not isinstance(expr, ATOMS):
            self.numbers[expr] = len(self.numbers)
            self._block.append(expr)

    def _visit(self, root: Expr) -> Step[None]:
        path: list[Expr] = []
        pending: list[Iterator[Expr]] = [iter((root,))]
        while True:
            for node in pending[-1]:
                if node in self.visited:
                    continue
                if isinstance(node, Var):
                    self._undeclared.add(node)
                elif isinstance(node, COMPOUNDS):
                    yield self._visit_compound(node)
                elif not isinstance(node, ATOMS):
                    path.append(node)
                    pending.append(iter(node.children))
                    break
                self.visited[node] = None
            else:
                if not path:
                    return
                pending.pop()
                user = path.pop()
                operands = user.children
                if isinstance(user, Call) and not isinstance(user.op, Op):
                    operands = (*user.args, user.op)
                for operand in operands:
                    self._refer_to(operand)
                self.visited[user] = None

    def _visit_compound(self, node: If | Let | Function) -> Step[None]:
        if isinstance(node, If):
            yield self._visit(node.cond)
            self._refer_to(node.cond)
            yield self._visit_block(node, 0, node.true_branch)
            yield self._visit_block(node, 1, node.false_branch)
        elif isinstance(node, Let):
            yield self._visit_lets(node)
        else:
            self.visited.update(dict.fromkeys(node.params))
            yield self._visit_block(node, 0, node.body, node.unused)

    def _visit_lets(self, first: Let) -> Step[None]:
        outer, chain = self._block, [first]
        while isinstance(body := chain[-1].body, Let) and self._uses[body] == 1:
            chain.append(body)
        for let in chain:
            self.visited[let.var] = None
            yield self._place(let.value)
            self._block = self.blocks[let, 0] = []
        yield self._place(body)
        self.visited.update(dict.fromkeys(reversed(chain)))
        self._block = outer

    def _visit_block(
        self, owner: Expr, position: int, result: Expr, unused: tuple[Expr, ...] = ()
    ) -> Step[None]:
        outer = self._block
        self._block = self.blocks[owner, position] = []
        yield self._place(result)
        for expr in unused:
            yield self._visit(expr)
            self._refer_to(expr)
        self._block = outer
