"""A comparison as the page reads it. See `debug/model.ts`."""

from __future__ import annotations

from typing import Any

from irviz import text
from irviz.debug import Comparison, Divergence, TensorError
from irviz.debug.report import figures
from irviz.view.subject import Subject


def verdict(comparison: Comparison, shown: Subject, *, graph: int) -> dict[str, Any]:
    """Each pair's errors and the first divergence, by ID in `shown`, the scene's `graph`."""
    first, data = comparison.first, comparison.to_json()
    clean = shown.without_folders
    return {
        "graph": graph,
        "pairs": [
            {
                "id": pair.id,
                "reference": pair.reference_name,
                "made": _error(pair.made),
                "total": _error(pair.total),
            }
            for pair in comparison.pairs.values()
        ],
        "first": first
        and {
            "id": _row(first, shown),
            "kind": first.kind,
            "trips": list(first.trips),
            "reason": clean(first.reason),
            "pass": first.step,
        },
        "outputs": [each | {"problem": clean(each["problem"] or "")} for each in data["outputs"]],
        "checked": data["checked"],
        "unchecked": list(map(clean, comparison.unchecked)),
        "notes": list(map(clean, comparison.notes)),
    }


def _row(first: Divergence, shown: Subject) -> int:
    """A node of a called function has a row of its own, unless only `main` is shown."""
    return shown.rows.get(text.number(shown.module, first.function).exprs[first.id], 0)


def _error(error: TensorError) -> dict[str, Any]:
    return figures(error) | {"agrees": error.agrees}
