"""Runs the benchmarks, each in a process of its own, and rewrites their rows in the docs.

python -m benchmarks            all of them
python -m benchmarks running    only benchmarks/running.py
"""

import argparse
import re
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row, in_new_process

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TOPICS = "running", "previews", "memory", "static", "drawing", "diff", "scaling"


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def line(topic: str, row: Row) -> str:
    ratio = row.ours / row.theirs
    cells = [f"[{topic}](#{topic})", row.task, amount(row.ours, row.unit), row.peer]
    cells += [amount(row.theirs, row.unit), f"{ratio:.3g}", f"{row.goal:.3g}"]
    return f"| {' | '.join(cells)} | {'yes' if ratio <= row.goal else '**no**'} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("topics", nargs="*", default=TOPICS, help=", ".join(TOPICS))
    topics = parser.parse_args().topics
    if unknown := set(topics).difference(TOPICS):
        parser.error(f"no benchmark is called {unknown.pop()!r}: there are {', '.join(TOPICS)}")
    for topic in topics:
        rows = in_new_process(import_module(f"benchmarks.{topic}").measure)
        lines = "".join(line(topic, row) for row in rows)
        print(lines, flush=True)
        PAGE.write_text(re.sub(rf"(?m)(^\| \[{topic}\].*\n)+", lines, PAGE.read_text()))


if __name__ == "__main__":
    main()
