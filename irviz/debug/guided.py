"""A node's value when its operands are the reference's. Its error is the one that it makes."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass

from irviz.debug.agreement import Link
from irviz.debug.engine import evaluate
from irviz.debug.measures import same_shapes
from irviz.ir import Array, Expr
from irviz.runtime.cache import ABSENT
from irviz.runtime.errors import reported
from irviz.runtime.probing import probing
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value


def guided_value(own: Value, theirs: Value) -> Value:
    """What a node's users get: the reference's value, unless they expect another shape."""
    return theirs if isinstance(own, Failure) or same_shapes(theirs, own) else own


@dataclass(frozen=True)
class Guide:
    """Our graph on the inputs `given`, and the `reference`'s value for each of its `links`."""

    stepper: Stepper
    given: Mapping[Expr, Value]
    links: Mapping[Expr, Link]
    reference: Callable[[Expr], Value]

    @probing()
    def tensors(self, node: Expr, doubtful: Container[Expr]) -> tuple[Array, Array]:
        """Both sides of a linked node. The `doubtful` nodes may not have the reference's shape."""

        def theirs(each: Expr) -> Value:
            return self.links[each].as_ours(self.reference(self.links[each].counterpart))

        def known(each: Expr) -> Value:
            is_replaced = each in self.links and each is not node and each not in doubtful
            return theirs(each) if is_replaced else self.given.get(each, ABSENT)

        def compute(each: Expr, operands: Sequence[Value]) -> Value:
            value = self.stepper.compute(each, operands)
            if each is node or each not in self.links:
                return value
            return guided_value(value, theirs(each))

        (value,) = evaluate(self.stepper, [node], known, compute)
        if isinstance(value, Failure):
            raise reported(value, self.stepper.module)
        link = self.links[node]
        return link.side_by_side(self.reference(link.counterpart), value)
