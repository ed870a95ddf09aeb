"""Cuts the nodes of one scope into chunks. This depends on the graph alone, not on any input."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from irviz.ir import Call, Constant, Expr, Function, GlobalVar, If, Let, Op, Var, post_order
from irviz.ir.scopes import let_values, shadowed_in
from irviz.runtime.cuts import MAX_CHUNK, chunk_ends
from irviz.runtime.frontiers import Frontiers, unconditional_children
from irviz.runtime.structure import Structure, structure_of


@dataclass(eq=False)
class Chunk:
    """Nodes that run together, on `constants` and `inputs`. One not `jitted` has a single node."""

    nodes: list[Expr]
    constants: list[Constant]
    inputs: list[Expr]
    jitted: bool
    position: int
    operands: list[Sequence[Expr]] = field(repr=False)

    @cached_property
    def structure(self) -> Structure:
        """The chunk's shape as a graph, shared with every chunk of the same shape."""
        return structure_of([*self.constants, *self.inputs], self.nodes, self.operands)


class Block:
    """The nodes that `roots` always need, short of `given`, in chunks in the order of evaluation.

    The branches of an If and the body of a function are blocks of their own. What they use from
    this one are the operands of that If or function.
    """

    def __init__(
        self, roots: Sequence[Expr], given: Iterable[Expr], frontiers: Frontiers | None = None
    ) -> None:
        self.roots = roots
        self._given = set(given)
        self._frontiers = frontiers or Frontiers(roots, self._given)
        own = post_order(roots, skip=self._given, children=unconditional_children)
        self._own = set(own)
        self._let_values = let_values(own)
        self._captures: dict[Expr, list[Expr]] = {}
        self._inner: dict[Expr, Block] = {}
        self.chunk_of: dict[Expr, Chunk] = {}
        self._chunk_count = 0

        run: list[Expr] = []
        for node in post_order([*roots, *own], skip=self._given, children=self.operands):
            if isinstance(node, Constant | Var) and node not in self._let_values:
                continue
            if _can_jit(node):
                run.append(node)
            else:
                self._add_run(run)
                self._add_chunk([node], jitted=False)
            if node is roots[0]:
                self._add_run(run)
        self._add_run(run)

    def __contains__(self, node: Expr) -> bool:
        return node in self._own or node in self._given

    def operands(self, node: Expr) -> Sequence[Expr]:
        """The nodes whose values `node` needs."""
        if type(node) is Call:
            return node.children
        if isinstance(node, If):
            return node.cond, *self.captures(node)
        if isinstance(node, Function):
            return [expr for expr in self.captures(node) if not self.names(expr, node)]
        if isinstance(node, Let):
            return (node.body,)
        if isinstance(node, Var) and node in self._let_values:
            return (self._let_values[node],)
        return node.children

    def names(self, variable: Expr, function: Function) -> bool:
        """Whether `variable` is the name by which `function` calls itself."""
        return isinstance(variable, Var) and self._let_values.get(variable) is function

    def captures(self, node: If | Function) -> list[Expr]:
        """The nodes of this block that the branches or the body of `node` use."""
        if node not in self._captures:
            shadowed = shadowed_in(node, self._reused) if self._reused else set()

            def is_outer(expr: Expr) -> bool:
                return expr in self and expr not in shadowed

            def used_by(expr: Expr) -> Sequence[Expr]:
                if is_outer(expr):
                    return ()
                return *unconditional_children(expr), *self._frontiers.of(expr)

            inside = post_order(self._frontiers.of(node), children=used_by)
            self._captures[node] = [e for e in inside if is_outer(e) and type(e) is not Constant]
        return self._captures[node]

    @cached_property
    def _reused(self) -> set[Expr]:
        """The variables of this block that a function may bind again."""
        return self._frontiers.reused & (self._own | self._given)

    def branch(self, node: If, taken: bool) -> Block:
        """The block for one branch of `node`."""
        root = node.true_branch if taken else node.false_branch
        return self._inner_block(root, [root], self.captures(node))

    def body(self, node: Function) -> Block:
        """The block for the body of `node`."""
        return self._inner_block(node, [node.body], [*self.captures(node), *node.params])

    def _inner_block(self, key: Expr, roots: Sequence[Expr], given: Iterable[Expr]) -> Block:
        # Two Ifs may share a branch, or have for a branch a function of this block.
        block = self._inner.get(key)
        if block is None or block.roots != roots or block._given != set(given):
            block = self._inner[key] = Block(roots, given, self._frontiers)
        return block

    def _add_run(self, run: list[Expr]) -> None:
        run[:] = self._shared_first(run) if len(run) > MAX_CHUNK else run
        names = [getattr(getattr(node, "op", None), "name", "") for node in run]
        for start, end in pairwise([0, *chunk_ends(names)]):
            self._add_chunk(run[start:end], jitted=True)
        run.clear()

    def _shared_first(self, run: list[Expr]) -> list[Expr]:
        """Move what many layers use, such as a mask, out of the first layer, so all are alike."""
        inside = set(run)
        first_use: dict[Expr, int] = {}
        shared: set[Expr] = set()
        for position, node in enumerate(run):
            for operand in self.operands(node):
                if position - first_use.setdefault(operand, position) > MAX_CHUNK:
                    shared.add(operand)
        return post_order(
            [*(node for node in run if node in shared), *run],
            children=lambda node: [each for each in self.operands(node) if each in inside],
        )

    def _add_chunk(self, nodes: list[Expr], *, jitted: bool) -> None:
        inside = set(nodes)
        operands = [self.operands(node) for node in nodes]
        outside = dict.fromkeys(expr for group in operands for expr in group if expr not in inside)
        constants = [expr for expr in outside if type(expr) is Constant]
        inputs = [expr for expr in outside if type(expr) is not Constant]
        chunk = Chunk(nodes, constants, inputs, jitted, self._chunk_count, operands)
        self._chunk_count += 1
        self.chunk_of.update(dict.fromkeys(nodes, chunk))


def _can_jit(node: Expr) -> bool:
    if isinstance(node, Call):
        op = node.op
        return isinstance(op, Op) and op.is_known and not (op.eager or op.is_random)
    return not isinstance(node, If | Function | GlobalVar)
