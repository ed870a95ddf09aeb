"""What a comparison left unchecked on all its feeds, and what it noticed on the side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from irviz import text
from irviz.debug.bodies import bodies_in
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.outcome import MOST_PLACES, Outcome
from irviz.ir import Expr


class Checked(NamedTuple):
    """On how many `feeds`, `sampled` or not, and how many of the `nodes` were `paired`."""

    feeds: int
    sampled: bool
    nodes: int
    paired: int


class Coverage:
    """Takes note of each outcome, so that none of them need be kept."""

    def __init__(self, *, sampled: bool) -> None:
        self._sampled, self._feeds = sampled, 0
        self._entered: set[Expr] = set()
        self._vacuous: dict[str, bool] = {}
        self._sentences: dict[str, None] = {}
        self._notes: dict[str, None] = {}

    def add(self, outcome: Outcome) -> None:
        """Count one more feed."""
        vacuous = outcome.vacuous
        earlier = self._vacuous if self._feeds else vacuous
        self._vacuous = {n: vacuous[n] or has_nan for n, has_nan in earlier.items() if n in vacuous}
        self._feeds += 1
        self._entered |= outcome.entered
        self._sentences |= dict.fromkeys(outcome.unchecked)
        self._notes |= dict.fromkeys(outcome.notes)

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

    def checked(self, shown: Outcome) -> Checked:
        """The counts, with the nodes of `shown`."""
        nodes = shown.computed()
        return Checked(self._feeds, self._sampled, len(nodes), len(shown.paired.keys() & nodes))

    def sentences(self, shown: Outcome) -> tuple[list[str], list[str]]:
        """One for each thing that no feed checked, and one for each change that does no harm."""
        vacuous = [
            f"The output {name!r} is empty or all NaN on both sides."
            for name in sorted(self._vacuous)
        ]
        unchecked, notes = shown.details()
        return [*self._sentences, *vacuous, *self._bodies(shown), *unchecked], [
            *self._notes,
            *notes,
        ]

    def _bodies(self, shown: Outcome) -> Iterator[str]:
        stepper = shown.stepper
        holders = [node for body, node in bodies_in(stepper).items() if body not in self._entered]
        for node in list(dict.fromkeys(holders))[:MOST_PLACES]:
            yield f"A branch or body of {text.locate(node, stepper.module)} never ran."
        if (more := len(set(holders)) - MOST_PLACES) > 0:
            yield f"Nor did one in each of {more} more nodes."
