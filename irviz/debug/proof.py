"""Chooses the reproducer to save: the first whose script, when it is run, shows the fault."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from irviz.debug.reproducer import Reproducer
from irviz.ir.errors import IRVizError, SaveError

Cuts = Sequence[Callable[[], Reproducer]]


def proven(cuts: Cuts) -> Reproducer:
    """The first of `cuts` to fail, with the first runtime that makes it."""
    outcome = ""
    for cut in cuts:
        try:
            reproducers = cut().with_each_runner()
        except IRVizError as error:
            reproducers, outcome = [], f"cannot be made: {error}"
        for reproducer in reproducers:
            if not (outcome := _why_not_shown(reproducer)):
                return reproducer
    raise SaveError(
        "no reproducer was saved, since no cut shows the fault when it runs on its own. "
        f"The widest {outcome}"
    )


def _why_not_shown(reproducer: Reproducer) -> str:
    """What the script does instead of exiting with 1, or ""."""
    folders = [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)]
    with TemporaryDirectory(prefix="irviz-") as folder:
        try:
            script = reproducer.write(Path(folder))
        except SaveError as error:
            if isinstance(error.__cause__, OSError):
                raise
            return f"cannot be written: {error}".replace(folder + os.sep, "")
        child = subprocess.run(
            [sys.executable, script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
        )
    if child.returncode == 0:
        return "passes"
    # Python, too, exits with 1 if it cannot start.
    if child.returncode == 1 and child.stdout:
        return ""
    last_words = child.stderr.strip().rpartition("\n")[2].replace(folder + os.sep, "")
    return f"does not run: {last_words}"
