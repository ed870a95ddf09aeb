"""What a comparison found on one feed, however the tensors were paired."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set

from irviz import text
from irviz.debug.divergence import Divergence, Kind, at_output
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.engine import Dump, Run
from irviz.debug.guided import Guide
from irviz.debug.measures import TensorError
from irviz.debug.nodes import name_of, tensor_name
from irviz.debug.trial import Trial
from irviz.ir import Array, Call, Constant, Expr, If, IRModule, TupleGetItem, Var
from irviz.ir.wording import listed
from irviz.runtime.errors import reported
from irviz.runtime.inputs import input_names
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value

MOST_PLACES = 5


class Outcome(ABC):
    """Our side is that of `stepper`.

    The sentences of `unchecked` and `notes` hold whatever other feeds show. The bodies that were
    not `entered` and the outputs that are `vacuous` (true if all NaN, false if empty) may be made
    up for by those.
    """

    stepper: Stepper
    reference: IRModule
    inputs: Mapping[str, Value]
    reference_inputs: Mapping[str, Value]
    outputs: Sequence[OutputCheck]
    first: Divergence | None
    unchecked: list[str]
    notes: list[str]
    entered: Set[Expr]
    vacuous: Mapping[str, bool]

    @property
    @abstractmethod
    def paired(self) -> Mapping[Expr, Expr]:
        """The counterpart of each of our nodes that has one."""

    @abstractmethod
    def errors(self) -> Mapping[Expr, tuple[TensorError, TensorError]]:
        """The total and the made error of each paired node, in the order of evaluation."""

    @abstractmethod
    def tensors(self, node: Expr) -> tuple[Array, Array]:
        """The reference's value and ours, side by side, for a paired node."""

    @abstractmethod
    def guide(self) -> Guide:
        """What computes our nodes on the reference's values."""

    @abstractmethod
    def at_output(self, index: int, kind: Kind, reason: str) -> Divergence:
        """A divergence that is about one of the `outputs`."""

    def computed(self) -> Sequence[Expr]:
        """Our computed nodes. One with several results counts by those."""
        order = self.stepper.order
        wholes = {node.tuple_value for node in order if isinstance(node, TupleGetItem)}
        return [n for n in order if isinstance(n, Call | If | TupleGetItem) and n not in wholes]

    def details(self) -> tuple[list[str], list[str]]:
        """More for `unchecked` and for `notes`, if these are the tensors that are shown."""
        return [], []


class TrialOutcome(Outcome):
    """That of a walk along two graphs, or along one beside a dump."""

    def __init__(self, trial: Trial, first: Divergence | None) -> None:
        known, reference = trial.known, trial.known.reference
        self.trial, self.first, self.outputs = trial, first, trial.outputs
        self.stepper, self.reference = known.stepper, reference.module
        self.inputs = _by_name(known.given, known.stepper.module)
        given = reference.given if isinstance(reference, Run) else {}
        self.reference_inputs = _by_name(given, reference.module)
        self.entered, self.vacuous = trial.walk.entered, trial.vacuous_outputs()
        self.notes = trial.notes
        self.unchecked = [
            f"irviz {reported(failure, known.stepper.module)}."
            for failure in list(trial.walk.failures.values())[:MOST_PLACES]
            if failure.node not in known.given
        ]

    @property
    def paired(self) -> Mapping[Expr, Expr]:
        return {node: link.counterpart for node, link in self.trial.links.items()}

    def errors(self) -> Mapping[Expr, tuple[TensorError, TensorError]]:
        return self.trial.errors

    def tensors(self, node: Expr) -> tuple[Array, Array]:
        trial, link = self.trial, self.trial.links[node]
        if isinstance(value := trial.own_run.value(node), Failure):
            raise reported(value, self.stepper.module)
        return link.side_by_side(trial.known.reference.value(link.counterpart), value)

    def guide(self) -> Guide:
        known = self.trial.known
        return Guide(self.stepper, known.given, self.trial.links, known.reference.value)

    def at_output(self, index: int, kind: Kind, reason: str) -> Divergence:
        return at_output(self.trial, self.trial.setting.interface.outputs[index], kind, reason)

    def details(self) -> tuple[list[str], list[str]]:
        notes = []
        if absorbed := self.trial.absorbed():
            notes.append(
                f"These differ, but the nodes after them absorb it: {self._names(absorbed)}."
            )
        return list(self._unpaired()), notes

    def _unpaired(self) -> Iterator[str]:
        known = self.trial.known
        if isinstance(dump := known.reference, Dump):
            if left := [repr(tensor_name(n)) for n in dump.unnamed if n not in known.claimed]:
                yield f"{len(left)} dumped tensors pair with no node: {listed(left)}."
            if drawn := [node for node in self.computed() if node in known.given]:
                yield f"These are random, and took the other side's numbers: {self._names(drawn)}."

    def _names(self, nodes: Sequence[Expr]) -> str:
        ids = text.number(self.stepper.module).ids
        return listed(name_of(node, ids[node]) for node in nodes)


def _by_name(fed: Mapping[Expr, Value], module: IRModule) -> dict[str, Value]:
    params = module["main"].params
    names: dict[Expr, str] = dict(zip(params, input_names(params), strict=True))
    inputs = (node for node in fed if isinstance(node, Var | Constant))
    return {names.get(node) or tensor_name(node): fed[node] for node in inputs}
