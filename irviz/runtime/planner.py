"""Goes through a graph on shapes alone, so that its programs are compiled before they are run."""

from collections.abc import Sequence

from irviz.ir import Expr
from irviz.runtime import jit
from irviz.runtime.cache import ValueCache
from irviz.runtime.machine import Machine, Task
from irviz.runtime.schedule import Block
from irviz.runtime.segment import NeedsValuesError
from irviz.runtime.structure import Structure
from irviz.runtime.value import Failure, Value


class Planner(Machine):
    """Computes nothing. A node that needs values, such as a loop, is left out with its users."""

    def step(self, block: Block, node: Expr, operands: Sequence[Value]) -> Task:
        yield from ()
        return self._run_alone(node, operands, 0)

    def _run_steps(
        self,
        structure: Structure,
        values: Sequence[Value],
        constants: jit.Constants,
        cache: ValueCache | None,
    ) -> list[Value]:
        return jit.segment_for(structure, values, constants).abstract_results()

    def _run_alone(self, node: Expr, operands: Sequence[Value], position: int) -> Value:
        return Failure(node, NeedsValuesError())
