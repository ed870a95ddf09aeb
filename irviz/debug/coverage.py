"""What the trials of a comparison left unchecked, and what they noticed on the side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from irviz import text
from irviz.debug.bodies import bodies_in
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.engine import Dump
from irviz.debug.nodes import name_of, tensor_name
from irviz.debug.trial import Trial
from irviz.ir import Call, Expr, If, TupleGetItem
from irviz.ir.wording import listed
from irviz.runtime.errors import reported

_MOST_PLACES = 5


class Checked(NamedTuple):
    """On how many `feeds`, `sampled` or not, and how many of the `nodes` were `paired`."""

    feeds: int
    sampled: bool
    nodes: int
    paired: int


class Coverage:
    """Takes note of each trial, so that none of them need be kept."""

    def __init__(self, *, sampled: bool) -> None:
        self._sampled, self._feeds = sampled, 0
        self._entered: set[Expr] = set()
        self._vacuous: dict[str, bool] = {}
        self._sentences: dict[str, None] = {}
        self._notes: dict[str, None] = {}

    def add(self, trial: Trial) -> None:
        """Count one more trial."""
        vacuous = trial.vacuous_outputs()
        earlier = self._vacuous if self._feeds else vacuous
        self._vacuous = {n: vacuous[n] or has_nan for n, has_nan in earlier.items() if n in vacuous}
        self._feeds += 1
        self._entered |= trial.walk.entered
        module = trial.known.stepper.module
        for failure in list(trial.walk.failures.values())[:_MOST_PLACES]:
            if failure.node not in trial.known.given:
                self._sentences[f"irviz {reported(failure, module)}."] = None
        self._notes |= dict.fromkeys(trial.notes)

    def leave_out(self, sentence: str) -> None:
        """Say what else was not checked."""
        self._sentences[sentence] = None

    def without_numbers(self, outputs: Sequence[OutputCheck]) -> list[OutputCheck]:
        """`outputs`, unchecked where they were all NaN on every feed, or if all were empty.

        One empty output among others, such as a list of detections, may be just what is meant.
        """
        are_all = all(check.name in self._vacuous for check in outputs)
        return [
            replace(check, error=None, problem="it is empty or all NaN on both sides")
            if are_all or self._vacuous.get(check.name)
            else check
            for check in outputs
        ]

    def checked(self, trial: Trial) -> Checked:
        """The counts, with the nodes of `trial`."""
        nodes = _tensors(trial)
        return Checked(self._feeds, self._sampled, len(nodes), sum(n in trial.links for n in nodes))

    def unchecked(self, trial: Trial) -> list[str]:
        """A sentence for each thing that no trial checked."""
        vacuous = [
            f"The output {name!r} is empty or all NaN on both sides."
            for name in sorted(self._vacuous)
        ]
        return [*self._sentences, *vacuous, *self._bodies(trial), *_unpaired(trial)]

    def notes(self, trial: Trial) -> list[str]:
        """A sentence for each change that does no harm."""
        module, notes = trial.known.stepper.module, list(self._notes)
        if absorbed := trial.absorbed():
            ids = text.number(module).ids
            names = listed(name_of(node, ids[node]) for node in absorbed)
            notes.append(f"These differ, but the nodes after them absorb it: {names}.")
        return notes

    def _bodies(self, trial: Trial) -> Iterator[str]:
        stepper = trial.known.stepper
        holders = [node for body, node in bodies_in(stepper).items() if body not in self._entered]
        for node in list(dict.fromkeys(holders))[:_MOST_PLACES]:
            yield f"A branch or body of {text.locate(node, stepper.module)} never ran."
        if (more := len(set(holders)) - _MOST_PLACES) > 0:
            yield f"Nor did one in each of {more} more nodes."


def _tensors(trial: Trial) -> Sequence[Expr]:
    """The computed nodes. One with several results counts by those."""
    order = trial.known.stepper.order
    wholes = {node.tuple_value for node in order if isinstance(node, TupleGetItem)}
    return [n for n in order if isinstance(n, Call | If | TupleGetItem) and n not in wholes]


def _unpaired(trial: Trial) -> Iterator[str]:
    known = trial.known
    if isinstance(dump := known.reference, Dump):
        if left := [repr(tensor_name(node)) for node in dump.unnamed if node not in known.claimed]:
            yield f"{len(left)} dumped tensors pair with no node: {listed(left)}."
        if drawn := [node for node in _tensors(trial) if node in known.given]:
            ids = text.number(known.stepper.module).ids
            names = listed(name_of(node, ids[node]) for node in drawn)
            yield f"These are random, and took the other side's numbers: {names}."
