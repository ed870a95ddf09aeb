"""Rewriting with the facts at hand: one sweep that types the new graph as it grows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from irviz.analysis.inference import Inference
from irviz.ir import (
    UNKNOWN,
    Call,
    Expr,
    Fact,
    Function,
    GlobalVar,
    IRModule,
    TensorType,
    Var,
    post_order,
)
from irviz.ir.bodies import body_and_captures, body_references
from irviz.ir.provenance import Rewrite
from irviz.ir.scopes import checked_let_values
from irviz.ir.traversal import has_bodies, outside_bodies
from irviz.passes.snapshot import Snapshot


class TypedSweep:
    """Rebuilds a function from the operands up. A subclass says in `visit` what a node becomes.

    `fact` answers for the rewritten nodes, so what one rewrite makes known serves the next. The
    input needs no types, and may be ill-typed: an unknown type is all that comes of it.
    """

    def __init__(self, module: IRModule) -> None:
        self.module = Snapshot.of(module)
        self.inference = Inference(self.module)

    def visit(self, old: Expr, new: Expr) -> Expr:
        """The replacement for `new`, which is `old` over its rewritten operands."""
        raise NotImplementedError

    def rebuild(self, old: Expr, children: Sequence[Expr]) -> Expr:
        """`old` over its rewritten operands, before anything is asked about it."""
        return old.with_children(children)

    def fact(self, node: Expr) -> Fact:
        """What is known of a rewritten node."""
        return self.inference.fact(node)

    def tensor_type(self, node: Expr) -> TensorType | None:
        """The type of a rewritten node, if it is a tensor of known rank."""
        type_ = self.fact(node).type
        return type_ if isinstance(type_, TensorType) and type_.has_rank else None

    def rewrite(self, function: Function) -> Function:
        """What `function` becomes. `done` then has what each of its nodes became."""
        self.done = self.sweep(function, {})
        return cast(Function, self.done[function])

    def sweep(self, root: Expr, given: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
        """What each node under `root` becomes, when those in `given` have been settled."""
        order = post_order(root, skip=given, children=outside_bodies)
        values = checked_let_values(order)
        if values:
            # Where a function reuses a Let's variable as a parameter, it has another value.
            params = {param for node in order if type(node) is Function for param in node.params}
            values = {var: value for var, value in values.items() if var not in params}
        done = dict(given)
        for old in order:
            if isinstance(old, Var):
                done[old] = self.variable(old, done.get(values.get(old, old)))
                continue
            if type(old) is GlobalVar:
                self._recall_signature(old)
            new = self.rebuild(old, [done.get(child, child) for child in old.children])
            if has_bodies(new):
                assert isinstance(new, Call)
                new = self.rewrite_bodies(new)
            done[old] = Rewrite(old).run(self.visit, old, new)
        return done

    def variable(self, old: Var, value: Expr | None) -> Expr:
        """What a variable becomes. `value` is the rewritten value that a Let binds it to."""
        new = self.rebuild(old, ())
        if value is not None:
            self.inference.assume(new, self.fact(value))
        elif isinstance(new, Var) and new.type_annotation is None:
            # Only its users can tell its type. They come later, and may be rewritten away.
            type_ = self.module.inference.type(old)
            new = new if type_ == UNKNOWN else new.with_type(type_)
            self.inference.assume(new, Fact(type_))
        return new

    def rewrite_bodies(self, call: Call) -> Call:
        """`call` with its subgraphs rewritten, knowing what the op hands them."""
        self.fact(call)
        args = list(call.args)
        for reference in body_references(call):
            args[reference.operand] = self._rewrite_body(*body_and_captures(call, reference))
        return call.with_children(args)

    def _rewrite_body(self, body: Function, captures: Sequence[Expr]) -> Expr:
        outer, self.inference = self.inference, Inference(self.module)
        params: dict[Expr, Expr] = {param: self.rebuild(param, ()) for param in body.params}
        # A loop's own inputs change from trip to trip, so only their types count.
        own = [Fact(outer.type(param)) for param in body.params[: len(body.params) - len(captures)]]
        for param, fact in zip(params.values(), [*own, *map(outer.fact, captures)], strict=True):
            self.inference.assume(param, fact)
            self.enter_parameter(param)
        rewritten = self.sweep(body, params)[body]
        self.inference = outer
        return rewritten

    def enter_parameter(self, param: Expr) -> None:
        """Called for each parameter of a subgraph, once its fact is known."""

    def _recall_signature(self, name: GlobalVar) -> None:
        """Spare each caller the walk through a function whose type no caller can change."""
        if name in self.module and all(p.type_annotation for p in self.module[name].params):
            self.inference.assume(name, self.module.inference.fact(self.module[name]))
