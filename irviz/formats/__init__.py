"""Opens and saves files, choosing the format by the suffix."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from irviz.formats.files import require_file
from irviz.ir import Expr, IRModule
from irviz.ir.errors import LoadError, SaveError
from irviz.ir.interrupts import uninterrupted
from irviz.ir.module import as_module

__all__ = ["load", "save"]

# By suffix, "module:function", imported on first use. A reader takes a path and gives a module.
_READERS = {
    ".onnx": "irviz.formats.onnx:read",
    ".relay": "irviz.formats.relay:read",
}
# A writer takes a module and a path.
_MODULE_WRITERS = {
    ".onnx": "irviz.formats.onnx:write",
    ".relay": "irviz.formats.relay:write",
}
# These also take what else can be shown, such as a diff, and may have keyword options.
_PICTURE_WRITERS = {
    ".html": "irviz.ir.upward:save_page",
    **dict.fromkeys((".dot", ".svg", ".png", ".pdf"), "irviz.formats.dot:write"),
}

_ONNX_MESSAGES = ("ModelProto", "GraphProto", "NodeProto")


def load(source: Any) -> IRModule:
    """Open a .onnx or .relay file by its path, or a ModelProto, GraphProto or NodeProto."""
    if type(source).__name__ in _ONNX_MESSAGES:
        return _read(".onnx", source)
    if not isinstance(source, str | os.PathLike):
        raise LoadError(
            f"cannot open a {type(source).__name__}: "
            "give the path of a file, or an ONNX ModelProto, GraphProto or NodeProto"
        )
    if isinstance(source, str) and "\n" in source:
        raise LoadError("this is text, not a path: relay.parse reads a program from a string")
    path = _path(source)
    require_file(path)
    if path.suffix.lower() not in _READERS:
        raise LoadError(f"cannot open {path}: a model's name ends in {' or '.join(_READERS)}")
    return _read(path.suffix.lower(), path)


def save(item: Any, path: str | os.PathLike[str], **options: Any) -> None:
    """Write `item` in the format that the suffix of `path` names. A failure leaves the old file."""
    if not isinstance(path, str | os.PathLike):
        raise SaveError(f"save takes what to save and then a path, not a {type(path).__name__}")
    path = _path(path)
    suffix = path.suffix.lower()
    if suffix in _PICTURE_WRITERS:
        _imported(_PICTURE_WRITERS[suffix])(item, path, **options)
    elif suffix not in _MODULE_WRITERS:
        known = ", ".join([*_MODULE_WRITERS, *_PICTURE_WRITERS])
        raise SaveError(f"cannot write {path}: its name must end in one of {known}")
    elif isinstance(item, IRModule | Expr):
        _imported(_MODULE_WRITERS[suffix])(as_module(item), path, **options)
    else:
        raise SaveError(f"a {suffix} file holds a module, not a {type(item).__name__}")


def _path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(os.fsdecode(path)))


def _read(suffix: str, source: Any) -> IRModule:
    module: IRModule = _imported(_READERS[suffix])(source)
    return module


def _imported(name: str) -> Callable[..., Any]:
    module, function = name.split(":")
    with uninterrupted():
        found: Callable[..., Any] = getattr(import_module(module), function)
    return found
