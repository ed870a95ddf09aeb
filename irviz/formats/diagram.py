"""A graph as boxes and edges with their texts, ready to draw."""

from dataclasses import dataclass, field


@dataclass
class Box:
    """`family` gives the colour, unless `state` is other than "same". `frame` indexes the frames.

    `lines` are further (text, state) pairs, such as attributes and the constants that it takes.
    """

    badge: str
    title: str
    family: str
    name: str = ""
    lines: list[tuple[str, str]] = field(default_factory=list)
    state: str = "same"
    frame: int | None = None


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
    """In a diff, a state is "added", "removed", "changed", "retyped" or "same"."""

    boxes: list[Box] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    is_diff: bool = False
