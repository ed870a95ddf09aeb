"""The placeholder that a decomposition is written over."""

from irviz.ir.expr import Var
from irviz.ir.facts import Fact
from irviz.ir.tensor import Array
from irviz.ir.types import TensorType


class Operand(Var):
    """A variable that stands for an op's operand and carries all that is known of it."""

    __slots__ = ("fact",)

    def __init__(self, fact: Fact) -> None:
        super().__init__("operand", fact.type)
        self.fact = fact

    @property
    def type(self) -> TensorType:
        """The operand's type, which must be a tensor's."""
        return self.fact.tensor

    @property
    def value(self) -> Array | None:
        """The operand itself, if it is known."""
        return self.fact.value
