"""What one explorer shows: a module, a diff, a trace or a comparison, and the user's marks."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from irviz import formats
from irviz.analysis.diffing import Diff
from irviz.debug import Comparison, Finding, Trace
from irviz.formats.sources import source_of
from irviz.ir import Call, Constant, Expr, GlobalVar, IRModule, post_order
from irviz.ir.collector import collector_paused
from irviz.ir.errors import IRVizError
from irviz.ir.module import as_module
from irviz.precision import Repair
from irviz.runtime.captures import capture_of
from irviz.view import marks
from irviz.view.changes import Changes, RowPair
from irviz.view.subject import Subject
from irviz.view.timeline import Timeline

_MOST_LINES, _LONGEST_LINE = 40, 200


@dataclass
class Scene:
    """`pairs`, `highlight` and `overlays` are as the page reads them: see `model/scene.ts`."""

    title: str
    subjects: list[Subject]
    diff: Diff | None = None
    highlight: dict[str, Any] | None = None
    overlays: list[dict[str, Any]] = field(default_factory=list)
    timeline: Timeline | None = None
    comparison: Comparison | None = None
    finding: Finding | None = None
    repair: Repair | None = None

    @cached_property
    def changes(self) -> Changes | None:
        """What a diff changed, by row."""
        return None if self.diff is None else Changes(self.diff, *self.subjects)

    @property
    def pairs(self) -> list[RowPair] | None:
        """The rows that both versions of a diff have, each with its state."""
        return self.changes.pairs if self.changes else None

    @property
    def opening_step(self) -> int | None:
        """The step of a trace that is shown first."""
        has_marks = bool(self.highlight or self.overlays)
        return self.timeline.opening_step(has_marks=has_marks) if self.timeline else None

    @property
    def opens_folded(self) -> bool:
        """A capture opens as the outline of the user's code, unless there are nodes to point at."""
        has_marks = self.report is not None or self.highlight or self.overlays
        return not has_marks and capture_of(self.subjects[-1].root) is not None

    @property
    def notes(self) -> list[str]:
        """What no box shows: a diff's notes, or else why weights have no data."""
        if self.changes:
            return self.changes.notes
        subject = self.subjects[-1]
        absent = [e.tensor.missing for e in subject.exprs if isinstance(e, Constant)]
        if not (reasons := [reason for reason in absent if reason]):
            return []
        count = "1 weight has" if len(reasons) == 1 else f"{len(reasons):,} weights have"
        return [f"{count} no data: {subject.without_folders(reasons[0])}"]

    @property
    def report(self) -> object | None:
        """What is shown, if it prints as more than a module."""
        trace = self.timeline.trace if self.timeline else None
        shown = trace, self.comparison, self.finding, self.repair, self.diff
        return next((each for each in shown if each is not None), None)

    @property
    def fault_row(self) -> int | None:
        """The row of the finding or of the first divergence."""
        fault = self.comparison.first if self.comparison else self.finding
        return None if fault is None else self.subjects[0].row_of(fault.function, fault.id)

    def plain_text(self) -> str:
        """The start of the text, which a saved notebook shows where no picture can."""
        if self.report is None:
            lines = [line.text for line in self.subjects[-1].lines]
        else:
            lines = str(self.report).splitlines()
        kept = [line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines]
        if len(kept) > _MOST_LINES:
            kept[_MOST_LINES:] = [f"… {len(kept) - _MOST_LINES:,} more lines"]
        return "\n".join(kept)


@collector_paused()
def make_scene(
    source: Any,
    *,
    function: str | None = None,
    highlight: Any = None,
    overlay: Mapping[Any, Any] | None = None,
    names_folder: bool = True,
) -> Scene:
    """The scene for anything that `irviz.show` takes. The code to copy may name a file's folder."""
    if isinstance(source, Diff):
        scene = _diff_scene(source, function or source.function)
    elif isinstance(source, Trace | Comparison):
        scene = _debug_scene(source, function or "main")
    elif isinstance(source, Finding) and source.module is not None:
        subject = Subject(source.module, "main", code=f"{_variable_name(source) or 'f'}.module")
        scene = Scene(f"Finding in {_name(source.module, 'a module')}", [subject], finding=source)
    elif isinstance(source, Repair):
        scene = _repair_scene(source)
    else:
        if isinstance(source, IRModule | Expr):
            module, code = as_module(source), _variable_name(source) or "mod"
            title = _name(source, "Module")
        elif isinstance(source, str | os.PathLike):
            module, title = formats.load(source), Path(os.fsdecode(source)).name
            code = f"irviz.load({os.fsdecode(source) if names_folder else title!r})"
        else:
            module, title = formats.load(source), type(source).__name__
            code = f"irviz.load({_variable_name(source) or 'proto'})"
        scene = Scene(title, [Subject(module, function or entry_of(module), code=code)])
    if highlight is not None:
        scene.highlight = marks.matches(scene.subjects[-1], highlight)
    if overlay is not None:
        scene.overlays = marks.overlays(scene.subjects[-1], overlay)
    return scene


def _diff_scene(diff: Diff, function: str) -> Scene:
    if function not in ("main", diff.function):
        raise IRVizError(
            f"this is the diff of @{diff.function}: use irviz.diff(a, b, function={function!r})"
        )
    name = _variable_name(diff) or "d"
    subjects = [
        Subject(module, diff.function, code=f"{name}.{side}")
        for side, module in (("before", diff.before), ("after", diff.after))
    ]
    old, new = _name(diff.before, ""), _name(diff.after, "")
    return Scene(f"Diff of {old or 'a module'} and {new or 'its new version'}", subjects, diff)


def _debug_scene(source: Trace | Comparison, function: str) -> Scene:
    if function != "main":
        raise IRVizError(
            f"a trace or comparison shows @main: for @{function}, show or diff its modules"
        )
    if isinstance(source, Trace):
        timeline = Timeline(source, _variable_name(source) or "t")
        return Scene(
            f"Trace of {_name(source.input, 'a module')}", timeline.subjects, timeline=timeline
        )
    subject = Subject(source.module, "main", code=f"{_variable_name(source) or 'c'}.module")
    title = f"Comparison of {_name(source.module, 'a module')}"
    if source.reference.items() != source.module.items():
        title += f" with {_name(source.reference, 'its reference')}"
    return Scene(title, [subject], comparison=source)


def _repair_scene(repair: Repair) -> Scene:
    subject = Subject(repair.original, "main", code=f"{_variable_name(repair) or 'r'}.original")
    ids = {e.span.name: n for n, e in enumerate(subject.exprs) if isinstance(e, Call) and e.span}
    errors = {ids[name]: error for name, error in repair.sensitivity.items() if name in ids}
    title = f"Repair of {_name(repair.original, 'a module')}"
    scene = Scene(title, [subject], repair=repair)
    scene.overlays = marks.overlays(subject, {"Sensitivity": errors})
    kept = [ids[name] for step in repair.steps for name in step.nodes if name in ids]
    scene.highlight = (
        marks.matches(subject, kept) | {"label": "the nodes kept precise"} if kept else None
    )
    return scene


def entry_of(module: IRModule) -> str:
    """`main`, or in a module without it the last function that no other calls."""
    names = [name for name, _ in module.items()]
    if "main" in names or not names:
        return "main"
    nodes = post_order(module.functions.values())
    called = {node.name_hint for node in nodes if isinstance(node, GlobalVar)}
    return ([name for name in names if name not in called] or names)[-1]


def _name(item: IRModule | Expr, otherwise: str) -> str:
    """The name of the file that `item` came from, or else that of the user's variable."""
    file = source_of(item) if isinstance(item, IRModule) else None
    return file.name if file else _variable_name(item) or otherwise


def _variable_name(item: object) -> str | None:
    """What the user's notebook calls `item`, so that a copied line of code runs as it is."""
    variables = getattr(get_ipython(), "user_ns", {})
    return next((k for k, v in variables.items() if v is item and not k.startswith("_")), None)
