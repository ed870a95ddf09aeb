"""Phrases that many messages share."""

from collections.abc import Iterable

_MOST_LISTED = 8


def listed(items: Iterable[str]) -> str:
    """The first few of `items` and the count of the rest, or "none"."""
    items = list(items)
    rest = len(items) - _MOST_LISTED
    return (", ".join(items[:_MOST_LISTED]) or "none") + (f" and {rest} more" if rest > 0 else "")
