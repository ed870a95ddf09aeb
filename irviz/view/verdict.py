"""A comparison as the page reads it. See `debug/model.ts`."""

from __future__ import annotations

from typing import Any

from irviz.debug import Comparison, Finding, TensorError
from irviz.debug.report import figures
from irviz.view.labels import source_label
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
                "source": source_label(pair.reference_source),
                "made": _error(pair.made),
                "total": _error(pair.total),
            }
            for pair in comparison.pairs.values()
        ],
        "first": first
        and sighted(first, shown)
        | {"kind": first.kind, "pass": first.step, "hasReference": bool(first.reference_place)},
        "outputs": [each | {"problem": clean(each["problem"] or "")} for each in data["outputs"]],
        "checked": data["checked"],
        "unchecked": list(map(clean, comparison.unchecked)),
        "notes": list(map(clean, comparison.notes)),
    }


def sighted(finding: Finding, shown: Subject) -> dict[str, Any]:
    """The row of a finding, which of that node's runs it is about, and what is wrong there."""
    return {
        "row": shown.row_of(finding.function, finding.id),
        "at": shown.located(finding.calls, finding.trips),
        "reason": shown.without_folders(finding.reason),
        "source": source_label(finding.source),
    }


def _error(error: TensorError) -> dict[str, Any]:
    return figures(error) | {"agrees": error.agrees}
