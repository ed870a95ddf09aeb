"""MergeComposite: wrap each match of a pattern in a function that carries the pattern's name."""

from collections.abc import Iterable, Sequence
from typing import Any

from irviz import patterns
from irviz.analysis.typing import with_types
from irviz.ir import Expr, Function
from irviz.ir.errors import IRVizError
from irviz.passes.editing import for_each_function
from irviz.passes.manager import Pass
from irviz.passes.snapshot import Snapshot


def MergeComposite(pattern_table: Iterable[Sequence[Any]]) -> Pass:
    """Partition by each entry in turn, so an earlier pattern takes a node from a later one.

    An entry is `(name, pattern)` or `(name, pattern, check)`. `check` gets the matched expression,
    typed, and may refuse it. Each new function has the attribute `Composite=name`.
    """
    entries = list(pattern_table)
    for entry in entries:
        if not isinstance(entry, tuple | list) or len(entry) not in (2, 3):
            raise IRVizError(f"expected (name, pattern) or (name, pattern, check), got {entry!r}")

    def merge(function: Function, module: Snapshot) -> Expr:
        result: Expr = function
        for name, pattern, *check in entries:
            module.inference.add(result)
            typed = with_types(result, module.inference)
            result = patterns.partition(pattern, typed, {"Composite": name}, *check)
        return result

    return for_each_function("MergeComposite", 0, merge)
