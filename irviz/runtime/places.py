"""Where in a run a value arises, and how to watch the values inside bodies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from irviz.ir import Array, Expr
from irviz.runtime.schedule import Block
from irviz.runtime.value import Value


@dataclass(frozen=True)
class Place:
    """A node, the `calls` around it and the trip of each loop around it, both outermost first.

    An If counts as a call. A function that calls itself is a loop, and each such call a trip. A
    loop may number its trips itself, as one that runs backwards does.
    """

    node: Expr
    calls: tuple[Expr, ...] = ()
    trips: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Visit:
    """One run of a body or a branch. The node of `place` is its result, and `given` its inputs."""

    place: Place
    block: Block
    given: Mapping[Expr, Value]


class Watcher:
    """Is told what happens inside the bodies that a node runs. Override what you need."""

    # If false, a body that holds no other runs at full speed, with no `compute` or `see`.
    sees_nodes = True

    def enter(self, visit: Visit) -> None:
        """A body is about to run."""

    def compute(self, node: Expr, operands: Sequence[Value], op: Callable[..., Value]) -> Value:
        """The value of an op's call in a body. `op` computes it from a list of operands."""
        return op(operands)

    def see(self, place: Place, operands: Mapping[Expr, Value], value: Value) -> None:
        """A node of a body has its value. A call is seen after the nodes inside it."""

    def see_move(self, move: Callable[..., Array], tensors: Sequence[Array], result: Array) -> None:
        """Between trips, a loop has sliced or stacked: `result` is `move(*tensors)`."""

    def leave(self, visit: Visit, result: Value) -> None:
        """A body has run."""
