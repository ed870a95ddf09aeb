"""One function of one module, as the explorer shows it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from irviz import text
from irviz.analysis.inference import infer
from irviz.formats.private_paths import without_folders
from irviz.formats.sources import source_of
from irviz.ir import Expr, GlobalVar, IRModule, Type
from irviz.runtime.inputs import input_names
from irviz.view.groups import Groups


class Subject:
    """A snapshot of a module, with the types and the rows of the function that is shown.

    A row is a position in `exprs`. The function's own expressions come first, so that their rows
    are their IDs. Those of the global functions that it calls follow.
    `code` is Python for the module, as the user would write it.
    """

    def __init__(self, module: IRModule, function: str, *, code: str) -> None:
        self.module = module.copy()
        self.file = source_of(module)
        self.function = function
        self.code = code
        self.root = self.module[function]
        self.inference = infer(self.module)
        self.numbering = text.number(self.module, function=function)
        self.functions = [function]
        self.exprs: list[Expr] = list(self.numbering.exprs)
        self.ids = list(range(len(self.exprs)))
        self.rows = dict(self.numbering.ids)
        self._add_callees()

    @property
    def own_rows(self) -> int:
        """How many rows belong to the function itself."""
        return len(self.numbering.exprs)

    @cached_property
    def lines(self) -> list[text.Line]:
        """The function's text, with its types."""
        return text.lines(self.module, function=self.function, types=self.inference.type)

    @cached_property
    def groups(self) -> Groups:
        """The frames around the expressions."""
        return Groups(self.module, self.functions)

    @cached_property
    def input_types(self) -> dict[str, Type]:
        """The function's parameters, under the names that feed them."""
        types = map(self.inference.type, self.root.params)
        return dict(zip(input_names(self.root.params), types, strict=True))

    def without_folders(self, message: str) -> str:
        """A message as it may be saved: with no folder in it, yet with this function's names."""
        return message and without_folders(message, self._name_scopes)

    @cached_property
    def _name_scopes(self) -> set[str]:
        spans = (expr.span for expr in self.exprs if expr.span)
        return {name[: name.rfind("/") + 1] for span in spans for name in (span.name, span.tensor)}

    def id_of(self, key: int | str) -> int:
        """The ID for an ID, `"%12"`, or the name of a tensor, parameter or node."""
        return self.numbering.ids[self.numbering.resolve(key)]

    def row_of(self, function: str, id_: int) -> int:
        """The row of an ID in the function that is shown, or in one that it calls."""
        return self.rows[text.number(self.module, function).exprs[id_]]

    def located(self, calls: Sequence[Expr], trips: Sequence[int]) -> dict[str, list[int]]:
        """The calls and trips around one run of a node, as the page reads them."""
        return {"calls": [self.rows[c] for c in calls if c in self.rows], "trips": list(trips)}

    def _add_callees(self) -> None:
        seen = set(self.functions)
        for expr in self.exprs:  # It grows on the way, which reaches the callees' callees.
            if not isinstance(expr, GlobalVar) or expr.name_hint in seen or expr not in self.module:
                continue
            seen.add(expr.name_hint)
            self.functions.append(expr.name_hint)
            for id_, inner in enumerate(text.number(self.module, function=expr.name_hint).exprs):
                if inner not in self.rows:
                    self.rows[inner] = len(self.exprs)
                    self.exprs.append(inner)
                    self.ids.append(id_)
