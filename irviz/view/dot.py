"""Writes a graph as DOT, and has Graphviz draw that as SVG, PNG or PDF."""

import html
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import graphviz

from irviz.analysis.diffing import diff
from irviz.debug import Trace
from irviz.formats.files import atomic_write
from irviz.ir.errors import SaveError
from irviz.view.colours import COLOURS, FAINT, FONT, INK, WIRE, tint
from irviz.view.diagram import Box, Diagram, Edge, make_diagram
from irviz.view.diagram_marks import marked
from irviz.view.scene import make_scene

#: Graphviz's time grows much faster than the graph.
MOST_BOXES = 1500
_LONGEST_TEXT, _LONGEST_LINE = 48, 100
_MARKS = {"added": "+", "removed": "\N{MINUS SIGN}", "changed": "~", "retyped": ":"}


def write(
    item: Any,
    path: Path,
    *,
    highlight: Any = None,
    overlay: Mapping[Any, Any] | None = None,
    function: str | None = None,
) -> None:
    """Draw what `irviz.show` takes, in the format that the suffix of `path` names."""
    if isinstance(item, Trace):
        item = diff(item.input, item.module)
    scene = make_scene(item, function=function, highlight=highlight, overlay=overlay)
    if len(scene.overlays) > 1:
        raise SaveError(
            f"cannot write {path}: a picture has one overlay, not {len(scene.overlays)}"
        )
    diagram = marked(make_diagram(scene), scene)
    content = to_dot(diagram).encode()
    if (picture := path.suffix.lower().removeprefix(".")) != "dot":
        if len(diagram.boxes) > MOST_BOXES:
            raise SaveError(
                f"cannot write {path}: Graphviz is too slow for {len(diagram.boxes):,} "
                f"boxes (the limit is {MOST_BOXES:,}). Save as .html or .dot, or extract a piece"
            )
        content = _render(content, picture, path)
    with atomic_write(path) as file:
        file.write(content)


def to_dot(diagram: Diagram) -> str:
    """The DOT source of `diagram`."""
    graph = graphviz.Digraph(
        "irviz",
        graph_attr={"fontname": FONT, "nodesep": "0.3", "ranksep": "0.22", "pad": "0.25"},
        node_attr={"fontname": FONT, "fontsize": "10", "fontcolor": INK, "shape": "box"},
        edge_attr={"fontname": FONT, "fontsize": "9", "fontcolor": FAINT, "color": WIRE},
    )
    graph.node_attr.update(style="rounded,filled", margin="0.11,0.06", height="0.3")
    graph.edge_attr.update(arrowsize="0.55")
    # Bounds on Graphviz's search, which otherwise takes far longer for nearly the same picture.
    graph.graph_attr.update(nslimit="20", mclimit="0.5")
    graph.graph_attr.update(label=_heading(diagram), labelloc="t", fontsize="11")
    graph.body += _nested_boxes(diagram)
    labelled: set[int] = set()
    for edge in diagram.edges:
        # A value's type is written once, however many users it has.
        label = "" if edge.source in labelled else edge.label
        labelled.add(edge.source)
        graph.edge(f"n{edge.source}", f"n{edge.target}", **_edge_style(edge, label))
    return str(graph.source)


def _render(source: bytes, picture: str, path: Path) -> bytes:
    if picture == "png":
        source = source.replace(b"{", b"{ dpi=144", 1)
    try:
        return bytes(graphviz.pipe("dot", picture, source, quiet=True))
    except graphviz.ExecutableNotFound:
        raise SaveError(
            f"cannot write {path}: Graphviz's `dot` program is not on PATH. Install Graphviz "
            "(apt install graphviz, brew install graphviz), or save as .html or .dot"
        ) from None
    except graphviz.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip() or f"status {error.returncode}"
        raise SaveError(f"cannot write {path}: Graphviz failed: {reason}") from None


def _nested_boxes(diagram: Diagram) -> list[str]:
    """The statements for all boxes, each within the clusters of its frames."""
    levels: dict[int | None, Any] = defaultdict(graphviz.Digraph)
    for position, box in enumerate(diagram.boxes):
        levels[box.frame].node(f"n{position}", **_box_style(box, diagram.is_diff))
    for index, frame in reversed(list(enumerate(diagram.frames))):
        cluster = levels.pop(index, None)
        if cluster is not None:
            cluster.name = f"cluster_{index}"
            cluster.attr(label=f"<{_text(frame.label)}>", labeljust="l", fontsize="10")
            cluster.attr(style="rounded,filled", fillcolor="#f5f7f9", color="#ccd3de")
            levels[frame.parent].subgraph(cluster)
    return list(levels[None].body)


def _box_style(box: Box, is_diff: bool) -> dict[str, str]:
    colour = box.colour or COLOURS[box.state if is_diff else box.family]
    badge = f"{_MARKS.get(box.state, '')} {box.badge}".strip()
    title = f"<b>{_text(box.title)}</b>"
    rows = [
        f"{_span(badge, colour if box.state in _MARKS else FAINT)}  {title}" if badge else title
    ]
    if box.name:
        rows.append(_span(box.name, FAINT, size=8))
    for line, state in box.lines:
        text = _span(line, COLOURS.get(state, INK) if state != "same" else INK)
        rows.append(f"<b>{text}</b>" if state == "number" else text)
    cells = "".join(f'<tr><td align="left">{row}</td></tr>' for row in rows)
    style = {
        "label": f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>',
        "color": colour,
        "fillcolor": tint(colour, 0.3) if box.colour else tint(colour),
    }
    if box.ring:
        style |= {"color": box.ring, "penwidth": "3"}
    return style | ({"style": "rounded,filled,dashed"} if box.state == "removed" else {})


def _edge_style(edge: Edge, label: str) -> dict[str, str]:
    style = {"label": f"<  {_text(label, longest=2 * _LONGEST_TEXT)}>"} if label else {}
    if edge.state != "same":
        style |= {"color": COLOURS[edge.state], "fontcolor": COLOURS[edge.state]}
    return style | ({"style": "dashed"} if edge.state == "removed" else {})


def _heading(diagram: Diagram) -> str:
    """The title, the verdict and the legend, a line each."""
    lines = [f"<b>{_text(diagram.title, longest=_LONGEST_LINE)}</b>"]
    lines += [
        _text(line, longest=_LONGEST_LINE)
        for line in textwrap.wrap(diagram.headline, _LONGEST_LINE, max_lines=4)
    ]
    if diagram.is_diff:
        counts = Counter(box.state for box in diagram.boxes)
        entries = [
            _span(f"{mark} {counts[state]:,} {state}", COLOURS[state], size=11)
            for state, mark in _MARKS.items()
            if counts[state]
        ]
        lines.append("     ".join(entries) or "no box differs")
    if diagram.legend:
        keys = (
            (_span("■ ", colour, size=11) if colour else "") + _span(text, INK, size=10)
            for text, colour in diagram.legend
        )
        lines.append("     ".join(keys))
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in [*lines, " "])
    return f'<<table border="0" cellspacing="0" cellpadding="1">{rows}</table>>'


def _span(text: str, colour: str, *, size: int = 9) -> str:
    return f'<font color="{colour}" point-size="{size}">{_text(text)}</font>'


def _text(text: str, *, longest: int = _LONGEST_TEXT) -> str:
    """`text` as it must stand in an HTML label to be drawn as it is, shortened in the middle."""
    if len(text) > longest:
        text = f"{text[: longest // 3]}…{text[-2 * longest // 3 :]}"
    # XML has no way to write a control character.
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    # Graphviz expands \N and its kin even here, and takes a lone "]" for the end of a section.
    return html.escape(text).replace("\\", "\\\\").replace("]", "&#93;") or " "
