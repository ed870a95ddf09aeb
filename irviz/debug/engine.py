"""Engines: what computes the tensors that a model is held against."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from irviz.ir import Array, Constant, Expr, IRModule, Var, post_order
from irviz.ir.errors import UnsupportedError
from irviz.runtime.cache import ABSENT, ValueCache
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value

Compute = Callable[[Expr, Sequence[Value]], Value]

# A comparison looks back at tensors that their own model is done with, so this many bytes stay.
_RECENT_BYTES = 128 * 2**20


class Engine(ABC):
    """The tensors of a graph on one set of inputs."""

    def __init__(self, stepper: Stepper) -> None:
        self.stepper, self.module = stepper, stepper.module

    @abstractmethod
    def value(self, node: Expr) -> Value:
        """The value of `node`, or a Failure that says why there is none."""

    @abstractmethod
    def survey(self) -> Iterator[tuple[Expr, Value]]:
        """Every value that there is, in the order of evaluation."""


class Run(Engine):
    """irviz's own values, computed as they are asked for. `given` has those of the inputs.

    A tensor is let go soon after its last use, and computed again if it is asked for later.
    """

    def __init__(self, stepper: Stepper, given: Mapping[Expr, Value]) -> None:
        super().__init__(stepper)
        self.given = given
        self._uses_left = Counter(o for node in stepper.order for o in stepper.operands(node))
        self._uses_left[stepper.result] += 1
        self._computed: set[Expr] = set()
        self._needed: dict[Expr, Value] = dict(given)
        self._recent = ValueCache(_RECENT_BYTES, trims=False)

    def value(self, node: Expr) -> Value:
        if (value := self._held(node)) is not ABSENT:
            return value
        for each, value in stream(self.stepper, [node], self._held):
            self._keep(each, value)
        return value

    def survey(self) -> Iterator[tuple[Expr, Value]]:
        yield from self.given.items()
        yield from stream(self.stepper, [self.stepper.result], among(self.given))

    def _held(self, node: Expr) -> Value:
        return self._needed[node] if node in self._needed else self._recent.get(node)

    def _keep(self, node: Expr, value: Value) -> None:
        if isinstance(node, Constant):
            return
        if self._uses_left[node]:
            self._needed[node] = value
        else:
            self._recent.add([(node, value)])
        if node not in self._computed:
            self._computed.add(node)
            for operand in self.stepper.operands(node):
                self._uses_left[operand] -= 1
                is_done = not self._uses_left[operand] and operand not in self.given
                if is_done and operand in self._needed:
                    self._recent.add([(operand, self._needed.pop(operand))])


class Dump(Engine):
    """Another runtime's tensors, on the nodes of the `module` that it ran. It cannot run again.

    `name` is the runtime's, as `compare` takes it. The `unnamed` tensors have names that no node
    has. They are paired by value, each under a variable of its name.
    """

    def __init__(
        self,
        module: IRModule,
        tensors: Mapping[Expr, Value],
        *,
        name: str = "",
        unnamed: Mapping[str, Array] | None = None,
    ) -> None:
        super().__init__(Stepper(module))
        self.name = name
        self.unnamed: dict[Expr, Value] = {Var(key): t for key, t in (unnamed or {}).items()}
        self._tensors = {**tensors, **self.unnamed}

    def value(self, node: Expr) -> Value:
        if node in self._tensors:
            return self._tensors[node]
        return Failure(node, UnsupportedError(f"{self.name or 'the dump'} has no value for it"))

    def survey(self) -> Iterator[tuple[Expr, Value]]:
        return iter(self._tensors.items())


def among(values: Mapping[Expr, Value]) -> Callable[[Expr], Value]:
    """A mapping as the `known` of `stream`."""
    return lambda node: values.get(node, ABSENT)


def stream(
    stepper: Stepper,
    targets: Iterable[Expr],
    known: Callable[[Expr], Value],
    compute: Compute | None = None,
) -> Iterator[tuple[Expr, Value]]:
    """Each node that `targets` need, with its value, which is let go after its last use.

    It starts from the nodes for which `known` gives a value, not ABSENT, and yields none of them.
    """
    live: dict[Expr, Value] = {}

    def operands(node: Expr) -> Sequence[Expr]:
        if (value := known(node)) is ABSENT:
            return stepper.operands(node)
        live[node] = value
        return ()

    order = [node for node in post_order(targets, children=operands) if node not in live]
    uses = Counter(operand for node in order for operand in stepper.operands(node))
    for node in order:
        sources = stepper.operands(node)
        value = (compute or stepper.compute)(node, [live[source] for source in sources])
        if uses[node]:
            live[node] = value
        uses.subtract(sources)
        for source in {source for source in sources if not uses[source]}:
            del live[source]
        yield node, value


def evaluate(
    stepper: Stepper,
    targets: Sequence[Expr],
    known: Callable[[Expr], Value],
    compute: Compute | None = None,
) -> list[Value]:
    """The values of `targets`, as `stream` computes them."""
    wanted = set(targets)
    found = {n: value for n, value in stream(stepper, targets, known, compute) if n in wanted}
    return [found[node] if node in found else known(node) for node in targets]
