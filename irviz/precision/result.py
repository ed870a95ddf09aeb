"""A mended model, with what it took."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from irviz.ir import IRModule, upward

_MOST_ROWS = 12


class RepairWarning(UserWarning):
    """A repair did not meet its goal, or was interrupted."""


class RepairStep(NamedTuple):
    """The `error`, and the `size` of the weights in bytes, once `nodes` are kept too."""

    nodes: tuple[str, ...]
    error: float
    size: int


@dataclass(frozen=True, repr=False, eq=False)
class Repair:
    """The result of `irviz.repair`. Prints as a table, and shows as a plot above the graph.

    original: the model, with its local functions inlined, and a name of its own for each node.
    nodes: the nodes to keep precise, the most sensitive first, as `nodes_to_exclude` names them.
    module: the mixed model, ready to save.
    error: its largest relative error (of norms) over the outputs and feeds, from a whole run.
    sensitivity: by a node's name, the error that lowering it alone causes. It is an overlay.
    steps: a `RepairStep` with no node kept, and then more as `nodes` are added.
    original_size: the bytes of the weights of `original`.
    interrupted: whether the search was stopped, so that this is only the best so far.
    notes: what was left precise or was not checked.
    """

    original: IRModule
    _lowered: str
    max_error: float
    nodes: list[str]
    module: IRModule
    error: float
    sensitivity: dict[str, float]
    steps: list[RepairStep]
    original_size: int
    interrupted: bool
    notes: list[str]

    @property
    def met(self) -> bool:
        """Whether `error` is within `max_error`."""
        return self.error <= self.max_error

    @property
    def size(self) -> int:
        """The bytes of the weights of `module`."""
        return self.steps[-1].size

    @property
    def headline(self) -> str:
        """The outcome, in a sentence or two."""
        count = f"{len(self.nodes):,} of {self._lowered}"
        figures = f"the error is {percent(self.error)}, against a goal of {percent(self.max_error)}"
        if self.interrupted:
            start = f"Interrupted, with the goal {'met' if self.met else 'not met'}. So far, with"
        elif not self.met:
            start = "The goal cannot be met. At best, with"
        else:
            start = "Mended. With" if self.nodes else "Nothing to mend. With"
        return f"{start} {count} kept precise, {figures}."

    def rows(self) -> list[tuple[str, str, str, str]]:
        """The table: a heading, then each step's node, its sensitivity, the error and the size."""
        rows = [("Kept precise", "Sensitivity", "Error", "Size")]
        for step in self.steps[: _MOST_ROWS + 1]:
            alone = self.sensitivity.get(step.nodes[0]) if step.nodes else None
            name = f"+ {', '.join(step.nodes)}" if step.nodes else "nothing"
            if len(step.nodes) > 2:
                name = f"+ {step.nodes[0]} and {len(step.nodes) - 1} more"
            rows.append((name, "" if alone is None else percent(alone), *self._figures(step)))
        if rest := [name for step in self.steps[_MOST_ROWS + 1 :] for name in step.nodes]:
            rows.append((f"+ {len(rest)} more", "", *self._figures(self.steps[-1])))
        return rows

    def to_json(self) -> dict[str, Any]:
        """The result as data, as `irviz repair --json` prints it. An infinite error is null."""
        return {
            "met": self.met,
            "interrupted": self.interrupted,
            "nodes": self.nodes,
            "error": _finite(self.error),
            "max_error": _finite(self.max_error),
            "size": self.size,
            "original_size": self.original_size,
            "steps": [step._asdict() | {"error": _finite(step.error)} for step in self.steps],
            "sensitivity": {name: _finite(error) for name, error in self.sensitivity.items()},
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        rows = self.rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
            for name, *figures in rows
        ]
        return "\n".join([self.headline, *table, *(f"Note: {note}" for note in self.notes)])

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)

    def _figures(self, step: RepairStep) -> tuple[str, str]:
        share = f" ({step.size / self.original_size:.0%})" if self.original_size else ""
        return percent(step.error), byte_count(step.size) + share


def percent(error: float) -> str:
    """A relative error, to three digits."""
    return (
        f"{error * 100:.3g}%"
        if error < 9
        else f"{error * 100:.0f}%"
        if error < 1e4
        else "huge"
        if error < math.inf
        else "inf"
    )


def byte_count(size: float, digits: int = 3) -> str:
    """A size in the unit that suits it."""
    power = min(int(math.log10(max(size * 1.001, 1)) / 3), 3)
    return f"{size / 1000**power:.{digits}g} {('B', 'kB', 'MB', 'GB')[power]}"


def _finite(error: float) -> float | None:
    return error if math.isfinite(error) else None
