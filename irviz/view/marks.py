"""The user's marks on a graph, as the page reads them. See `model/scene.ts`."""

from collections.abc import Iterable, Mapping
from typing import Any

from irviz import patterns
from irviz.ir.errors import IRVizError
from irviz.view.subject import Subject

_LONGEST_LABEL = 200


def matches(subject: Subject, highlight: Any) -> dict[str, Any]:
    """What `highlight`, a pattern or a list of IDs or names, picks out."""
    if isinstance(highlight, patterns.DFPattern):
        found = patterns.find(subject.module, highlight, function=subject.function)
        listed = [{"root": match.id, "ids": list(match.ids)} for match in found]
        return {"label": str(highlight)[:_LONGEST_LABEL], "matches": listed}
    if isinstance(highlight, str) or not isinstance(highlight, Iterable):
        raise IRVizError(f"highlight takes a pattern or a list of IDs or names, not {highlight!r}")
    ids = dict.fromkeys(subject.id_of(key) for key in highlight)
    return {"label": "the list given", "matches": [{"root": id_, "ids": [id_]} for id_ in ids]}


def overlays(subject: Subject, overlay: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """The numbers by ID or name in `overlay`, or in each of several by title."""
    if not isinstance(overlay, Mapping):
        kind = type(overlay).__name__
        raise IRVizError(f"overlay takes a dict from ID or name to a number, not a {kind}")
    is_several = bool(overlay) and all(isinstance(each, Mapping) for each in overlay.values())
    return [
        {
            "label": str(label),
            "ids": [subject.id_of(key) for key in numbers],
            "values": [_number_text(key, value) for key, value in numbers.items()],
        }
        for label, numbers in (overlay if is_several else {"Your overlay": overlay}).items()
    ]


def _number_text(key: object, value: Any) -> str:
    """`value` as JavaScript's `Number` reads it. JSON has no NaN or infinity."""
    try:
        return repr(float(value)).replace("inf", "Infinity").replace("nan", "NaN")
    except (TypeError, ValueError):
        raise IRVizError(f"the overlay needs a number for {key!r}, got {value!r:.60}") from None
