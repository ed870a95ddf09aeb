"""A trace as the versions of a module and the steps between them. See `debug/model.ts`."""

from __future__ import annotations

from typing import Any

from irviz.debug import Trace
from irviz.ir import IRModule
from irviz.ir.errors import IRVizError
from irviz.view.changes import Changes
from irviz.view.messages import error_text
from irviz.view.subject import Subject

_LONGEST_ERROR = 4000


class Timeline:
    """`subjects` are the distinct versions in order, and `ends` those around each step.

    `code` is Python for the trace, as the user would write it.
    """

    def __init__(self, trace: Trace, code: str) -> None:
        self.trace = Trace(trace.input, trace.steps)
        self.subjects: list[Subject] = []
        self._version(trace.input, f"{code}.input")
        self.ends = [
            (
                self._version(step.before, f"{code}.steps[{index}].before"),
                self._version(step.module, f"{code}.steps[{index}].module"),
            )
            for index, step in enumerate(trace.steps)
        ]

    def subject_after(self, step: int | None) -> Subject:
        """The version that a step made, or the input for None."""
        if step is not None and (type(step) is not int or not 0 <= step < len(self.ends)):
            raise IRVizError(f"there is no step {step!r:.60}")
        return self.subjects[0 if step is None else self.ends[step][1]]

    def opening_step(self, *, has_marks: bool) -> int | None:
        """The first step, or the last if it failed or the user's marks are on its module."""
        steps = self.trace.steps
        if not steps:
            return None
        return len(steps) - 1 if has_marks or steps[-1].error else 0

    def content(self) -> list[dict[str, Any]]:
        """The steps, as the page reads them."""
        changes = [
            Changes(step.diff, self.subjects[before], self.subjects[after])
            for step, (before, after) in zip(self.trace.steps, self.ends, strict=True)
        ]
        return [
            {
                "name": step.name,
                "seconds": step.seconds,
                "before": before,
                "after": after,
                "pairs": changed.pairs,
                "counts": {
                    state: len(getattr(step.diff, state))
                    for state in ("added", "removed", "changed", "retyped")
                },
                "notes": changed.notes,
                "otherFunctions": step.diff.other_functions,
                "error": self._error(step.error, before) if step.error else "",
            }
            for step, (before, after), changed in zip(
                self.trace.steps, self.ends, changes, strict=True
            )
        ]

    def _error(self, error: BaseException, version: int) -> str:
        return self.subjects[version].without_folders(error_text(error))[:_LONGEST_ERROR]

    def _version(self, module: IRModule, code: str) -> int:
        if not self.subjects or self.subjects[-1].module.items() != module.items():
            self.subjects.append(Subject(module, "main", code=code))
        return len(self.subjects) - 1
