"""What a diagram says beyond the graph: numbers, matches, a fault, and the part to draw."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from irviz.view.colours import COLOURS, heat
from irviz.view.diagram import Diagram
from irviz.view.scene import Scene

#: The picture of a comparison or a finding has about as many boxes as a slide can show.
_MOST_NEAR = 14


def marked(diagram: Diagram, scene: Scene) -> Diagram:
    """`diagram` with the scene's marks. A comparison or a finding keeps only a slide's worth."""
    boxes = {row: diagram.boxes[position] for row, position in diagram.box_of_row.items()}
    if scene.overlays:
        first = scene.overlays[0]
        numbers = dict(zip(first["ids"], map(float, first["values"]), strict=True))
        _colour(diagram, first["label"], numbers)
    elif scene.comparison:
        made = {id_: pair.made for id_, pair in scene.comparison.pairs.items()}
        errors = {id_: error.relative for id_, error in made.items() if not error.agrees}
        _colour(diagram, "Relative error made here", errors)
        for id_ in (made.keys() - errors.keys()) & boxes.keys():
            boxes[id_].colour = COLOURS["agrees"]
        diagram.legend += [
            ("within tolerance", COLOURS["agrees"]),
            ("no counterpart", COLOURS["same"]),
        ]
    if scene.highlight:
        matches = scene.highlight["matches"]
        for id_ in {id_ for match in matches for id_ in match["ids"]} & boxes.keys():
            boxes[id_].ring = COLOURS["highlight"]
        diagram.legend.append((f"{len(matches)} highlighted", COLOURS["highlight"]))
    if scene.comparison or scene.finding:
        diagram.headline = scene.subjects[0].without_folders(str(scene.report).partition("\n")[0])
    if (row := scene.fault_row) is None:
        if scene.comparison is None:
            return diagram
        worst = max(
            scene.comparison.outputs, key=lambda each: each.error.relative if each.error else 0
        )
        return _around(diagram, diagram.box_of_row.get(worst.id or 0, 0))
    fault = scene.comparison.first if scene.comparison else None
    label = "found" if not fault else "not checked" if fault.kind == "unchecked" else ""
    boxes[row].lines.append((label or "first divergence", "error"))
    boxes[row].ring = COLOURS["error"]
    return _around(diagram, diagram.box_of_row[row])


def _colour(diagram: Diagram, title: str, numbers: Mapping[int, float]) -> None:
    finite = [number for number in numbers.values() if math.isfinite(number)]
    low, high = min(finite, default=0), max(finite, default=0)
    least_size = min(filter(None, finite), default=0)
    if is_logarithmic := least_size > 0 and high > 100 * least_size:
        low = least_size

    def warp(number: float) -> float:
        return math.log(max(number, low)) if is_logarithmic else number

    for box in diagram.boxes:
        box.colour = COLOURS["same"]
    for row in numbers.keys() & diagram.box_of_row.keys():
        number, box = numbers[row], diagram.boxes[diagram.box_of_row[row]]
        is_scaled = math.isfinite(number) and high > low
        box.colour = heat((warp(number) - warp(low)) / (warp(high) - warp(low)) if is_scaled else 1)
        box.lines.append((f"{number:.3g}", "number"))
    diagram.legend.append((title + " (log)" * is_logarithmic, ""))
    ends = {f"{low:.3g}": heat(0), f"{high:.3g}": heat(1)} if finite else {}
    diagram.legend += ends.items()


def _around(diagram: Diagram, centre: int) -> Diagram:
    neighbours = defaultdict(list)
    for edge in diagram.edges:
        neighbours[edge.source].append(edge.target)
        neighbours[edge.target].append(edge.source)
    near = [centre]
    for position in near:  # It grows on the way, nearest first.
        near += _first(neighbours[position], near, _MOST_NEAR - len(near))
    if len(near) == len(diagram.boxes):
        return diagram
    kept = {old: new for new, old in enumerate(sorted(near))}
    return replace(
        diagram,
        title=f"{diagram.title}: {len(kept)} of {len(diagram.boxes):,} boxes",
        boxes=[diagram.boxes[position] for position in kept],
        edges=[
            replace(edge, source=kept[edge.source], target=kept[edge.target])
            for edge in diagram.edges
            if edge.source in kept and edge.target in kept
        ],
    )


def _first(positions: Iterable[int], known: list[int], count: int) -> list[int]:
    return [each for each in dict.fromkeys(positions) if each not in known][:count]
