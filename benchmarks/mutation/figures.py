"""Turns the verdicts of a run into the tables of docs/verdict.md."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.mutation.faults import KINDS
from benchmarks.mutation.plan import Results
from benchmarks.mutation.protos import FLOATS
from benchmarks.mutation.subjects import BLOCKS, SMALL_GRAPHS, WHOLE_MODELS
from benchmarks.mutation.verdicts import Verdict

PAGE = Path(__file__).parents[2] / "docs" / "verdict.md"
_Verdicts = Sequence[Verdict]
_GROUPS: dict[str, Callable[[Verdict], bool]] = {
    "Small graphs": lambda v: v.subject.name in SMALL_GRAPHS,
    "Blocks of real models": lambda v: v.subject.name in BLOCKS,
    "Whole models": lambda v: v.subject.name in WHOLE_MODELS,
}


def rewritten(page: str, figures: str) -> str:
    """`page` with these figures in place of the old ones."""
    page, found = re.subn(r"(?s)(?<=## Figures\n\n).*?(?=\n## )", lambda _: figures, page)
    if found != 1:
        raise ValueError(f"{PAGE.name} has {found} places for the figures, not one")
    return page


def figures_of(results: Results, seed: int) -> str:
    verdicts, aside = results.verdicts, results.set_aside
    plain = [v for v in verdicts if not v.is_after_rewrite]
    kinds = Counter(v.case.partition("-")[0] for v in plain if v.is_fault)
    tools = Counter(v.tool for v in plain if not v.is_fault)
    unrun = [v for v in verdicts if not v.polygraphy_ran]
    return f"""\
{_headline(verdicts)}
{_by_group(plain)}
This is seed {seed}. Faults by kind: {", ".join(f"{kind} {kinds[kind]}" for kind in KINDS)}.
Rewrites by source: {", ".join(f"{tool} {count}" for tool, count in tools.most_common())}.
Polygraphy could not run {len(unrun):,} of the {len(verdicts):,} cases, \
{sum(v.subject.dtype == "bfloat16" for v in unrun):,} of them in bfloat16.
Set aside: {", ".join(f"{count:,} {reason}" for reason, count in sorted((+aside).items()))}.
"""


def _headline(verdicts: _Verdicts) -> str:
    rewrites = [v for v in verdicts if not v.is_fault]
    faults = [v for v in verdicts if v.is_fault and not v.is_after_rewrite]
    hidden = [v for v in verdicts if v.is_after_rewrite]

    def row(title: str, cases: _Verdicts, failure: str, goal: str) -> list[str]:
        ours, theirs = _failures(cases, failure)
        return [title, f"{len(cases):,}", _bold(f"{ours}", ours > 0), f"{theirs}", goal]

    def blame(title: str, cases: _Verdicts, goal: float) -> list[str]:
        share = _exact(cases)
        ours = _bold(f"{share:.1%}", share < goal)
        return [title, f"{len(cases):,}", ours, "names no node", f"{goal:.0%}" if goal else "none"]

    return _table(
        ["", "Cases", "irviz", "Polygraphy", "Goal"],
        row("Faults missed", faults, "missed", "0"),
        blame("Faults blamed on the exact node", faults, 0.99),
        row("False alarms on right rewrites", rewrites, "false alarm", "0"),
        row("Faults inside a rewrite, missed", hidden, "missed", "0"),
        blame("Faults inside a rewrite, blamed on the exact node", hidden, 0),
    )


def _by_group(verdicts: _Verdicts) -> str:
    groups = {name: list(filter(holds, verdicts)) for name, holds in _GROUPS.items()}
    groups |= {dtype: [v for v in verdicts if v.subject.dtype == dtype] for dtype in FLOATS}
    rows = []
    for name, group in groups.items():
        faults, rewrites = ([v for v in group if v.is_fault is each] for each in (True, False))
        missed, alarms = _failures(faults, "missed"), _failures(rewrites, "false alarm")
        cells = f"{len(faults):,}", "{} ({})".format(*missed), f"{_exact(faults):.1%}"
        rows.append([name, *cells, f"{len(rewrites):,}", "{} ({})".format(*alarms)])
    beside = "Missed (Polygraphy)", "False alarms (Polygraphy)"
    return _table(["", "Faults", beside[0], "Exact node", "Rewrites", beside[1]], *rows)


def _failures(cases: _Verdicts, failure: str) -> tuple[int, int]:
    """Ours and Polygraphy's."""
    theirs = sum(v.polygraphy_agrees == v.is_fault for v in cases)
    return sum(v.failure == failure for v in cases), theirs


def _exact(faults: _Verdicts) -> float:
    return sum(v.failure is None for v in faults) / max(len(faults), 1)


def _bold(text: str, misses_goal: bool) -> str:
    return f"**{text}**" if misses_goal else text


def _table(header: list[str], *rows: list[str]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]])
