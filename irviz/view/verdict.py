"""A comparison as the page reads it. See `debug/model.ts`."""

from __future__ import annotations

import math
from typing import Any

from irviz import text
from irviz.debug import Comparison, TensorError
from irviz.debug.nodes import name_of
from irviz.view.subject import Subject


def verdict(comparison: Comparison, shown: Subject, *, graph: int) -> dict[str, Any]:
    """Each pair's errors and the first divergence, by ID in `shown`, the scene's `graph`."""
    theirs, first = text.number(comparison.reference).exprs, comparison.first
    return {
        "graph": graph,
        "pairs": [
            {
                "id": pair.id,
                "reference": name_of(theirs[pair.reference_id], pair.reference_id),
                "made": _error(pair.made),
                "total": _error(pair.total),
            }
            for pair in comparison.pairs.values()
        ],
        "first": first
        and {"id": first.id, "reason": shown.without_folders(first.reason), "pass": first.step},
    }


def _error(error: TensorError) -> dict[str, Any]:
    """JSON has no infinity, so an error that cannot be measured is null."""
    numbers = {name: getattr(error, name) for name in ("absolute", "relative", "cosine")}
    finite = {name: value if math.isfinite(value) else None for name, value in numbers.items()}
    return finite | {"agrees": error.agrees}
