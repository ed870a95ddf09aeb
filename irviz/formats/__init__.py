"""Opens and saves files, choosing the format by the suffix."""

import inspect
import os
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from irviz.formats.files import require_file
from irviz.ir import Expr, IRModule
from irviz.ir.errors import LoadError, SaveError
from irviz.ir.interrupts import uninterrupted
from irviz.ir.module import as_module
from irviz.ir.wording import listed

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
    """Open a .onnx or .relay file by its path, or a ModelProto, GraphProto or NodeProto.

    Unknown ops and missing weights do not keep a model from opening. They keep it from running.
    """
    if type(source).__name__ in _ONNX_MESSAGES:
        return _read(".onnx", source)
    if not isinstance(source, str | os.PathLike):
        raise LoadError(
            "expected the path of a file, or an ONNX ModelProto, GraphProto or NodeProto, "
            f"got {type(source).__name__}"
        )
    if isinstance(source, str) and "\n" in source:
        raise LoadError("this is text, not a path: relay.parse reads a program from a string")
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        raise LoadError(f"cannot open {source}: irviz downloads nothing, so give a file's path")
    path = _path(source)
    require_file(path)
    if path.suffix.lower() not in _READERS:
        raise LoadError(f"cannot open {path}: a model's name ends in {' or '.join(_READERS)}")
    return _read(path.suffix.lower(), path)


def save(item: Any, path: str | os.PathLike[str], **options: Any) -> None:
    """Write `item` in the format that the suffix of `path` names. A failure leaves the old file.

    .onnx: a module. With `external_data=True` its weights go in a second file.
    .relay: a module, as text that keeps every bit.
    .html: whatever `irviz.show` takes, as a page that works offline. `previews` lists the IDs or
        names whose values to include; `inputs`, `highlight`, `overlay` and `function` are `show`'s.
    .dot, .svg, .png, .pdf: a picture of the same. `function` chooses the function.
    """
    if not isinstance(path, str | os.PathLike):
        raise SaveError(f"save takes what to save and then a path, got {type(path).__name__}")
    path = _path(path)
    suffix = path.suffix.lower()
    writers = _MODULE_WRITERS | _PICTURE_WRITERS
    if suffix not in writers:
        raise SaveError(f"cannot write {path}: its name must end in one of {', '.join(writers)}")
    if suffix in _MODULE_WRITERS:
        if not isinstance(item, IRModule | Expr):
            raise SaveError(f"a {suffix} file holds a module, got {type(item).__name__}")
        item = as_module(item)
    write = _imported(writers[suffix])
    _check_options(write, options, suffix)
    write(item, path, **options)


def _check_options(write: Callable[..., Any], options: Mapping[str, Any], suffix: str) -> None:
    signature = inspect.getfullargspec(write)
    known = signature.kwonlyargs
    for name in () if signature.varkw else options.keys() - known:
        raise TypeError(f"saving as {suffix} has no option {name!r}: it has {listed(known)}")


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
