"""A diff as the page reads it: by the rows of its two subjects."""

from __future__ import annotations

from irviz import text
from irviz.analysis.diffing import Diff, diff
from irviz.analysis.diffing.content import changes_meaning, same_content
from irviz.ir import Call, Op
from irviz.view.subject import Subject

RowPair = tuple[int, int, str]


class Changes:
    """`pairs` has the rows that both versions have, each with its state, in callees too.

    `notes` says what no box shows: changes of interface and of meaning, and what was not compared.
    """

    def __init__(self, whole: Diff, before: Subject, after: Subject) -> None:
        self.pairs: list[RowPair] = []
        self.notes = [after.without_folders(note) for note in whole.notes]
        self._before, self._after = before, after
        self._add(whole)
        for name in after.functions[1:]:
            if name in before.functions:
                self._add(diff(before.module, after.module, function=name))
        drawn = {*before.functions, *after.functions}
        self.notes += [
            f"@{name} differs too" for name in whole.other_functions if name not in drawn
        ]

    def _add(self, part: Diff) -> None:
        before, after = self._before, self._after
        olds, news = (text.number(side.module, part.function).exprs for side in (before, after))
        taken = {row for _, row, _ in self.pairs}
        for state in ("same", "retyped", "changed"):
            for old, new in ((olds[a], news[b]) for a, b in getattr(part, state)):
                if (row := after.rows[new]) in taken:
                    continue
                self.pairs.append((before.rows[old], row, state))
                if state != "changed" or not (isinstance(old, Call) and isinstance(new, Call)):
                    continue
                if same_content(old, new) and changes_meaning(old, new, after.inference.type):
                    assert isinstance(new.op, Op)
                    key = str(new.op.dialect.version_attribute)
                    self.notes.append(
                        f"%{after.ids[row]} {new.op.name} changes its meaning from {key} "
                        f"{old.attrs.get(key)} to {new.attrs.get(key)}"
                    )
