"""A place where the numbers go wrong."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from irviz.debug.proof import Cuts, proven
from irviz.ir import Expr, IRModule, Source
from irviz.ir.errors import SaveError
from irviz.runtime.value import Value


@dataclass(frozen=True, repr=False)
class Finding:
    """The node at fault: its `id`, its tensor's `name` (or its own, or "%id"), and the `reason`.

    `trips` has the trip of each loop around it, from 0, and `calls` the nodes whose bodies hold it,
    both outermost first. The ID counts within the `function` of `module`, which was run on
    `inputs`. `source` is its line of code, if that is known. `irviz.show` opens on it.
    """

    id: int
    name: str
    reason: str
    _place: str
    _cuts: Cuts = field(compare=False)
    trips: tuple[int, ...] = field(default=(), kw_only=True)
    function: str = field(default="main", kw_only=True)
    calls: tuple[Expr, ...] = field(default=(), kw_only=True, compare=False)
    module: IRModule | None = field(default=None, kw_only=True, compare=False)
    inputs: Mapping[str, Value] | None = field(default=None, kw_only=True, compare=False)
    source: Source | None = field(default=None, kw_only=True)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the smallest cut that shows the fault, its inputs, and `repro.py`.

        The script exits with 1 while the fault is there, and is run first to prove that. If no cut
        makes it, this raises SaveError. Returns the script's path.
        """
        if not self._cuts:
            raise SaveError(
                f"there is no fault to reproduce, only what was not checked: {self.reason}"
            )
        return proven(self._cuts).write(Path(folder))

    def __repr__(self) -> str:
        trips = f", on trip {', '.join(map(str, self.trips))}" if self.trips else ""
        source = f"\nSource: {self.source}" if self.source else ""
        return f"{self._place}{trips}: {self.reason}{self._remark()}{source}"

    def _remark(self) -> str:
        return ""
