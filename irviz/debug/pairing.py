"""How the nodes of a module pair with the reference's, before any value is looked at."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping

import numpy as np

from irviz import text
from irviz.analysis.diffing import diff
from irviz.analysis.inference import infer
from irviz.debug.engine import Engine
from irviz.debug.nodes import outputs_of, tensor_name
from irviz.ir import Call, Constant, Expr, IRModule, TensorType, Trait, Var
from irviz.ir.dtypes import is_float
from irviz.ir.equality import own_fields
from irviz.ir.expr import traits_of
from irviz.runtime.stepper import Stepper


class Counterparts:
    """Which of the reference's nodes each node of `module` may stand for, going by the graphs."""

    def __init__(self, reference: Engine, module: IRModule, stepper: Stepper) -> None:
        self._reference, self._stepper = reference, stepper
        self._types = infer(module), infer(reference.module)
        self.originals: dict[Expr, Expr] = {node: node for node in stepper.order}
        self._by_name: dict[str, Expr] = {}
        self._by_role: dict[Expr, Expr] = {}
        # A list, since one node may be two outputs.
        self.output_pairs = [(output, output) for output in outputs_of(module)]
        if not reference.is_foreign:
            self.originals = _diff_pairs(reference.module, module)
            self._by_name = {tensor_name(node): node for node in reference.stepper.order}
            self.output_pairs = list(_paired_outputs(reference.module, module))
            self._pair_by_role()
        self.outputs = dict(self.output_pairs)

    def candidates(self, node: Expr) -> list[Expr]:
        """The nodes in the same place in the reference's graph."""
        found = (self.originals.get(node), self._by_role.get(node))
        return list(dict.fromkeys(expr for expr in found if expr is not None))

    def same_name(self, node: Expr) -> Expr | None:
        """The reference's node of the same tensor name, which may by now mean something else."""
        return self._by_name.get(name) if (name := tensor_name(node)) else None

    def is_unchanged(
        self, node: Expr, stands_for: Mapping[Expr, Expr], *, apart_from: Container[Expr] = ()
    ) -> bool:
        """Whether `node` does what its original does, to the counterparts of its operands."""
        original = self.originals.get(node)
        if original is None or _meaning(original) != _meaning(node):
            return False
        theirs, ours = self._reference.stepper.operands(original), self._stepper.operands(node)
        return len(theirs) == len(ours) and all(
            _same_constant(old, new)
            if isinstance(new, Constant)
            else old is stands_for.get(new, self.originals.get(new))
            for old, new in zip(theirs, ours, strict=True)
            if new not in apart_from
        )

    def is_coded(self, node: Expr, counterpart: Expr) -> bool:
        """Whether one of the two holds floats and the other does not."""
        types = self._types[0].type(node), self._types[1].type(counterpart)
        return len({is_float(t.dtype) for t in types if isinstance(t, TensorType)}) == 2

    def _pair_by_role(self) -> None:
        """From the outputs back, pair whatever feeds the same operand of the same op."""
        self._by_role = dict(self.output_pairs)
        # A original that was quantised leaves its place to the node that decodes it.
        taken = {old for new, old in self.originals.items() if not self.is_coded(new, old)}
        for node in reversed(self._stepper.order):
            original = self.originals.get(node, self._by_role.get(node))
            if original is None:
                continue
            if getattr(original, "op", type(original)) != getattr(node, "op", type(node)):
                # A change of precision wraps ops in casts, which hold the same tensor.
                for source in node.children if _is_cast(node) else ():
                    if not self.is_coded(source, original):
                        self._by_role.setdefault(source, original)
                continue
            theirs, ours = self._reference.stepper.operands(original), self._stepper.operands(node)
            for old, new in zip(theirs, ours, strict=False):
                if old not in taken and len(theirs) == len(ours):
                    self._by_role.setdefault(new, old)


def _paired_outputs(reference: IRModule, module: IRModule) -> Iterator[tuple[Expr, Expr]]:
    """Each of our outputs with the reference's of its name, or else in its position."""
    theirs, ours = outputs_of(reference), outputs_of(module)
    named = {tensor_name(output): output for output in theirs if tensor_name(output)}
    for position, output in enumerate(ours):
        if tensor_name(output) in named:
            yield output, named[tensor_name(output)]
        elif len(ours) == len(theirs):
            yield output, theirs[position]


def _diff_pairs(before: IRModule, after: IRModule) -> dict[Expr, Expr]:
    changes = diff(before, after)
    old, new = text.number(before).exprs, text.number(after).exprs
    return {new[b]: old[a] for a, b in (*changes.same, *changes.retyped, *changes.changed)}


def _is_cast(node: Expr) -> bool:
    return Trait.CASTS in traits_of(node)


def _meaning(node: Expr) -> object:
    if isinstance(node, Call):
        return own_fields(node)["op"], node.attrs
    return None if isinstance(node, Constant | Var) else own_fields(node)


def _same_constant(old: Expr, new: Expr) -> bool:
    if not (isinstance(old, Constant) and isinstance(new, Constant)):
        return False
    if old.tensor is new.tensor or old.tensor.missing or new.tensor.missing:
        return old.tensor is new.tensor
    return old.tensor.type == new.tensor.type and np.array_equal(old.array, new.array)
