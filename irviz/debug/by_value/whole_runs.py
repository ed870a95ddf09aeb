"""One side of the comparison, run to the end, with every tensor kept."""

import copy
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from functools import cached_property

from irviz.debug.codes import is_quantised
from irviz.debug.engine import among, stream
from irviz.debug.measures import is_inexact
from irviz.debug.nodes import outputs_of
from irviz.ir import Call, Constant, Expr, IRModule, Op, Trait, post_order
from irviz.ir.expr import traits_of
from irviz.runtime.captures import capture_of
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Value


class WholeRun:
    """The `values` of `module` on `inputs`, in the order of evaluation."""

    def __init__(
        self, module: IRModule, inputs: Mapping[str, Value], stepper: Stepper | None = None
    ) -> None:
        self.module, self.inputs, self.outputs = module, dict(inputs), outputs_of(module)
        self.capture = capture_of(module["main"])
        self.given = bind_inputs(module["main"], inputs)
        self.stepper = stepper or Stepper(module, self.given)
        self.values = self.given | dict(stream(self.stepper, self.outputs, among(self.given)))
        # Nodes are made in the order of the run, or of the file.
        self.order = post_order(
            sorted(self.values, key=lambda node: node.lineage), children=self._operands
        )
        self.position = {node: at for at, node in enumerate(self.order)}

    @cached_property
    def data(self) -> set[Expr]:
        """What comes of float inputs or of weights, unlike indices, sizes and masks."""
        leaves = (n for n in self.order if n in self.given or isinstance(n, Constant))
        floats = (node for node in leaves if is_inexact(self.values[node]))
        return self.downstream(n for n in floats if n in self.given or self.values[n].size > 1)

    @cached_property
    def quantised(self) -> set[Expr]:
        """What comes of quantised numbers."""
        return self.downstream(n for n in self.order if isinstance(n, Call) and is_quantised(n))

    def copy(self) -> "WholeRun":
        """The same run, whose values may be replaced."""
        new = copy.copy(self)
        new.values = dict(self.values)
        return new

    def downstream(self, starts: Iterable[Expr]) -> set[Expr]:
        """`starts`, and the nodes that read them at any remove."""
        found = set(starts)
        for node in self.order:
            if not found.isdisjoint(self.read(node)):
                found.add(node)
        return found

    def read(self, node: Expr) -> list[Expr]:
        """The operands of which `node` reads more than the shape."""
        op = node.op if isinstance(node, Call) else None
        skipped = op.shape_operands if isinstance(op, Op) else ()
        return [each for at, each in enumerate(self._operands(node)) if at not in skipped]

    def region(self, ends: Collection[Expr], settled: Container[Expr]) -> list[Expr]:
        """`ends`, and the computed nodes from there back to the `settled` ones, in order."""

        def open_operands(node: Expr) -> list[Expr]:
            return [o for o in self.read(node) if o not in settled and self._operands(o)]

        return sorted(post_order(ends, children=open_operands), key=self.position.__getitem__)

    def _operands(self, node: Expr) -> Sequence[Expr]:
        return () if node in self.given else self.stepper.operands(node)


def only_rearranges(node: Expr) -> bool:
    """Whether `node` holds just what its operand does."""
    return bool(traits_of(node) & (Trait.ONLY_LAYOUT | Trait.CASTS))


def computes(node: Expr) -> bool:
    """Whether `node` is a call that makes other elements than its operand has."""
    return isinstance(node, Call) and not only_rearranges(node)
