"""Computes one node at a time, on whatever operand values the caller chooses."""

from collections.abc import Sequence

from irviz.ir import Expr, IRModule, post_order
from irviz.runtime.startup import import_machine
from irviz.runtime.value import Value, to_host


class Stepper:
    """The nodes that the result of `main` depends on, in `order`, operands first.

    An If, or a call of a function, is one node. The operands of an If or a function are the outer
    values that it uses.
    """

    def __init__(self, module: IRModule) -> None:
        import_machine()
        from irviz.runtime.machine import Machine, block_of

        self._machine = Machine(module)
        self._block = block_of(module["main"])
        self.operands = self._block.operands
        self.order = post_order(module["main"].body, children=self.operands)

    def compute(self, node: Expr, operands: Sequence[Value]) -> Value:
        """The value of `node` on these operands, or a Failure."""
        return self._machine.finish(self._machine.step(self._block, node, to_host(list(operands))))
