"""Puts a benchmark's figures into docs/performance.md: rows of the table, or a sentence."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks import scaling
from benchmarks.harness import Row, amount

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def line(topic: str, row: Row) -> str:
    """A row of the table. The ratio is bold where it misses its goal."""
    is_missed = row.goal is not None and row.ratio > row.goal
    ratio = f"**{row.ratio:.3g}**" if is_missed else f"{row.ratio:.3g}"
    goal = "none" if row.goal is None else f"{row.goal:.3g}"
    peer = f"{row.peer}: {amount(row.theirs, row.unit)}"
    cells = f"[{row.task}](#{topic})", amount(row.ours, row.unit), peer, ratio, goal
    return f"| {' | '.join(cells)} |\n"


def rewritten(page: str, topic: str, rows: Sequence[Row]) -> str:
    """`page` with these figures in place of the topic's old ones."""
    if topic == "scaling":
        old, new = r"(?m)^From a chain of .*\n", scaling.sentence(rows) + "\n"
    else:
        old = rf"(?m)(^\| \[.*\]\(#{topic}\) .*\n)+"
        new = "".join(line(topic, row) for row in rows if row.listed)
    page, found = re.subn(old, lambda _: new, page)
    if found != 1:
        raise ValueError(f"{PAGE.name} has {found} places for the figures of {topic}, not one")
    return page
