"""The line of the user's code that a node came from."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

_IN_A_PACKAGE = re.compile(r".*[/\\](?:site|dist)-packages[/\\](.+)")
# A kernel names the code of a notebook's cell by a hash.
_OF_A_CELL = re.compile(r"[/\\]ipykernel_\d+[/\\]\d+\.py$")


@dataclass(frozen=True)
class Source:
    """A `line` of a `file`, its `text`, and the `scope`: the path of the module that ran it.

    `file` is "" and `line` 0 where only the module is known. It prints with no absolute path.
    `phase` is "gradient" for a node that computes the line's gradient, and else "".
    """

    file: str
    line: int
    text: str
    scope: str
    phase: str = ""

    @property
    def place(self) -> str:
        """Such as `model.py:88, in encoder.layer.3`."""
        parts = (
            self.file and f"{shareable_path(self.file)}:{self.line}",
            self.scope and f"in {self.scope}",
        )
        return ", ".join(filter(None, parts))

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.place, self.text))) + self.in_phase

    @property
    def in_phase(self) -> str:
        """Such as `, in its gradient`, or ""."""
        return self.phase and f", in its {self.phase}"


def shareable_path(file: str) -> str:
    """`file` relative to its package or to the working folder, or else its name. It is not read."""
    if _OF_A_CELL.search(file):
        return "<cell>"
    if packaged := _IN_A_PACKAGE.fullmatch(file):
        return packaged[1].replace("\\", "/")
    path: PurePath = PureWindowsPath(file) if PureWindowsPath(file).drive else PurePosixPath(file)
    if not path.is_absolute():
        return file
    project, home = Path(os.path.abspath("")), Path(os.path.expanduser("~"))
    # From above the home folder, a relative path would still name the user.
    is_project = project not in home.parents and project != project.parent
    if is_project and path.is_relative_to(project):
        return path.relative_to(project).as_posix()
    return path.name
