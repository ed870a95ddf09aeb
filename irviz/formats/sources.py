"""Which file a module was loaded from. It is kept beside the IR, so no save can write it."""

from pathlib import Path
from weakref import WeakKeyDictionary

from irviz.ir import Function, IRModule

_files: WeakKeyDictionary[Function, Path] = WeakKeyDictionary()


def note_source(module: IRModule, path: Path) -> None:
    """Remember that `module` is what the file at `path` holds."""
    _files.update(dict.fromkeys(module.functions.values(), path.absolute()))


def source_of(module: IRModule) -> Path | None:
    """The file that `module` came from, unless a function has been changed since."""
    files = {_files.get(function) for function in module.functions.values()}
    return files.pop() if len(files) == 1 else None
