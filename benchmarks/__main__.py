"""Runs the benchmarks, each in a process of its own, and rewrites their tables in the docs.

python -m benchmarks            all of them
python -m benchmarks running    only benchmarks/running.py
"""

import multiprocessing
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
TABLE = r"(<!-- {topic} -->\n).*?(<!-- end -->)"


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def table(rows: list[Row]) -> str:
    lines = ["| Task | irviz | Beside | Its figure | Ratio | Goal | Met |", "|---" * 7 + "|"]
    for row in rows:
        ratio = row.ours / row.theirs
        cells = [row.task, amount(row.ours, row.unit), row.peer, amount(row.theirs, row.unit)]
        cells += [f"{ratio:.3g}", f"{row.goal:.3g}", "yes" if ratio <= row.goal else "**no**"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    for topic in sys.argv[1:] or re.findall(r"<!-- (?!end)(\w+) -->", PAGE.read_text()):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            text = table(process.submit(import_module(f"benchmarks.{topic}").measure).result())
        print(f"{topic}\n{text}", flush=True)
        pattern = re.compile(TABLE.format(topic=topic), re.DOTALL)
        PAGE.write_text(pattern.sub(rf"\g<1>{text}\g<2>", PAGE.read_text()))


if __name__ == "__main__":
    main()
