"""A scene as a still diagram, with the texts that the explorer gives its boxes."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from irviz.ir import Tuple
from irviz.view.columns import graph_columns
from irviz.view.scene import Scene
from irviz.view.subject import Subject

_MOST_CONSTANTS = 6


@dataclass
class Box:
    """`family` gives the colour, unless `state` is other than "same". `frame` indexes the frames.

    `lines` are further (text, state) pairs, such as attributes and the constants that it takes.
    An overlay's `colour` goes before all others, and a `ring` is the colour of a heavy outline.
    """

    badge: str
    title: str
    family: str
    name: str = ""
    lines: list[tuple[str, str]] = field(default_factory=list)
    state: str = "same"
    frame: int | None = None
    colour: str = ""
    ring: str = ""


@dataclass(frozen=True)
class Edge:
    """From one box to another, each given by its position."""

    source: int
    target: int
    label: str
    state: str = "same"


@dataclass(frozen=True)
class Frame:
    """A function, branch or loop body. It comes after its parent."""

    label: str
    parent: int | None


@dataclass
class Diagram:
    """In a diff, a state is "added", "removed", "changed", "retyped" or "same".

    `legend` has (text, colour) pairs. `box_of_row` gives the position of each of the newest rows.
    """

    title: str
    boxes: list[Box] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    is_diff: bool = False
    headline: str = ""
    legend: list[tuple[str, str]] = field(default_factory=list)
    box_of_row: dict[int, int] = field(default_factory=dict)


def make_diagram(scene: Scene) -> Diagram:
    """The diagram of a scene other than a trace. A diff's two versions make one graph."""
    diagram = Diagram(scene.title, is_diff=scene.pairs is not None)
    frames: dict[tuple[Frame, int], int] = {}
    new = _Version(scene.subjects[-1], frames)
    old = _Version(scene.subjects[-2], frames) if diagram.is_diff else None
    diagram.frames = [frame for frame, _ in frames]

    partners = {row: (old_row, state) for old_row, row, state in scene.pairs or ()}
    new.states = {row: state for row, (_, state) in partners.items()}
    new.unpaired = "added" if old else "same"
    for row in new.drawn_rows():
        new.add_box(row, diagram)
    if old:
        old.unpaired = "removed"
        old.states = {old_row: state for old_row, _, state in scene.pairs or ()}
        _add_old_boxes(diagram, old, new, partners)
    diagram.edges = _merged(old.edges(), new.edges()) if old else new.edges()
    new.add_outputs(diagram)
    # A constant sits in its user's box, unless it is marked.
    marked = [scene.fault_row, *(id_ for overlay in scene.overlays[:1] for id_ in overlay["ids"])]
    marked += [match["root"] for match in scene.highlight["matches"]] if scene.highlight else []
    for each in marked:
        if each is not None and each not in new.boxes:
            new.add_box(each, diagram)
    diagram.box_of_row = new.boxes
    return diagram


class _Version:
    """The rows of one subject. `boxes` gives a row's position in the diagram."""

    def __init__(self, subject: Subject, frames: dict[tuple[Frame, int], int]) -> None:
        self.graph = graph_columns(subject, {})
        self.operands = [
            self.graph["operands"][start:end] for start, end in pairwise(self.graph["operandStart"])
        ]
        self.boxes: dict[int, int] = {}
        self.states: dict[int, str] = {}
        self.unpaired = "same"
        body = subject.root.body
        self._result_tuple = subject.rows[body] if isinstance(body, Tuple) and body.fields else None
        self._frames = _frames_of_groups(self.graph["groups"], frames)

    def cell(self, name: str, row: int) -> Any:
        column = self.graph["columns"][name]
        return column["values"][column["index"][row]] if isinstance(column, dict) else column[row]

    def state(self, row: int) -> str:
        return self.states.get(row, self.unpaired)

    def drawn_rows(self) -> list[int]:
        """All but the constants that sit in their users' boxes, and the tuple of the outputs."""
        used = {operand for operands in self.operands for operand in operands}
        used -= set(self.graph["outputs"])
        rows = (row for row in range(len(self.operands)) if row != self._result_tuple)
        return [row for row in rows if self.cell("kind", row) != "constant" or row not in used]

    def add_box(self, row: int, diagram: Diagram) -> None:
        kind, name, detail = (self.cell(column, row) for column in ("kind", "name", "detail"))
        box = Box(
            badge=f"%{self.cell('id', row)}",
            title=name if kind == "input" else self.cell("op", row),
            family=self.cell("family", row) if kind == "op" else "input",
            name="" if kind == "input" else name,
            lines=[(detail, "same")] if detail else [],
            state=self.state(row),
            frame=self._frames[self.cell("group", row)],
        )
        constants = [(self.constant_text(each), self.state(each)) for each in self.constants(row)]
        if box.state == self.unpaired:
            constants = [(text, "same") for text, _ in constants]
        elif any(state == "changed" for _, state in constants):
            box.state = "changed"
        if len(constants) > _MOST_CONSTANTS:
            rest = len(constants) - _MOST_CONSTANTS + 1
            constants[_MOST_CONSTANTS - 1 :] = [(f"and {rest} more", "same")]
        box.lines += constants
        if error := self.cell("error", row):
            box.lines.append((error, "error"))
        self.boxes[row] = len(diagram.boxes)
        diagram.boxes.append(box)

    def constants(self, row: int) -> list[int]:
        operands = self.operands[row]
        return [each for each in operands if each >= 0 and self.cell("kind", each) == "constant"]

    def constant_text(self, row: int) -> str:
        type_, elements = self.cell("type", row), self.cell("detail", row)
        return elements or f"{self.cell('name', row)} {type_}".strip()

    def edges(self) -> list[Edge]:
        """An argument of a function that is called once goes straight to its parameter."""
        inner = {(b["call"], b["argument"]): b["parameter"] for b in self.graph["bindings"]}
        links = dict.fromkeys(
            (operand, inner.get((row, operand), row))
            for row, operands in enumerate(self.operands)
            for operand in operands
            if operand in self.boxes and self.cell("kind", operand) != "constant"
        )
        return [
            Edge(self.boxes[source], self.boxes[target], self.cell("type", source))
            for source, target in links
            if target in self.boxes
        ]

    def add_outputs(self, diagram: Diagram) -> None:
        for row, name in zip(self.graph["outputs"], self.graph["outputNames"], strict=True):
            diagram.edges.append(Edge(self.boxes[row], len(diagram.boxes), self.cell("type", row)))
            diagram.boxes.append(Box(badge="", title=name or "output", family="input"))


def _frames_of_groups(
    groups: list[dict[str, Any]], frames: dict[tuple[Frame, int], int]
) -> dict[int, int | None]:
    """Each group's frame, added to `frames`. Versions share the n-th frame of a label and parent.

    Name scopes get none: each box has its name, and clusters are what makes Graphviz slow.
    """
    found: dict[int, int | None] = {-1: None}
    repeats = Counter[Frame]()
    for index, group in enumerate(groups):
        found[index] = found[group["parent"]]
        if group["kind"] != "scope":
            frame = Frame(group["label"], found[index])
            found[index] = frames.setdefault((frame, repeats[frame]), len(frames))
            repeats[frame] += 1
    return found


def _add_old_boxes(
    diagram: Diagram, old: _Version, new: _Version, partners: dict[int, tuple[int, str]]
) -> None:
    """Add what was removed, and note in each changed box what it was."""
    for row, position in new.boxes.items():
        if row not in partners:
            continue
        old_row, box = partners[row][0], diagram.boxes[position]
        old.boxes[old_row] = position
        texts = [old.cell(column, old_row) for column in ("op", "detail")]
        texts += [old.constant_text(each) for each in old.constants(old_row)]
        kept = {"", new.cell("op", row), new.cell("detail", row)}
        kept |= {new.constant_text(each) for each in new.constants(row)}
        if box.state == "changed":
            box.lines += [(f"was {text}", "removed") for text in texts if text not in kept][
                :_MOST_CONSTANTS
            ]
    for row in old.drawn_rows():
        if row not in old.boxes:
            # An op that became a constant is paired, yet its box is gone.
            old.states.pop(row, None)
            old.add_box(row, diagram)


def _merged(old: list[Edge], new: list[Edge]) -> list[Edge]:
    old_labels = {(edge.source, edge.target): edge.label for edge in old}
    edges = []
    for edge in new:
        label = old_labels.pop((edge.source, edge.target), None)
        if label is None:
            edges.append(Edge(edge.source, edge.target, edge.label, "added"))
        elif label != edge.label:
            edges.append(Edge(edge.source, edge.target, f"{label} → {edge.label}", "retyped"))
        else:
            edges.append(edge)
    return edges + [Edge(*ends, label, "removed") for ends, label in old_labels.items()]
