"""Opens and saves files, choosing the format by the suffix."""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from irviz.formats import piece_inputs
from irviz.formats.files import require_file, saved_together
from irviz.formats.sources import note_source
from irviz.ir import Expr, FileFormat, IRModule
from irviz.ir.dialect import dialects, resolved
from irviz.ir.errors import LoadError, SaveError
from irviz.ir.module import as_module
from irviz.ir.wording import listed

__all__ = ["load", "save"]

# Beside modules, these take what else can be shown, such as a diff, and may have keyword options.
_PICTURE_WRITERS = {
    ".html": "irviz.view.page:write",
    **dict.fromkeys((".dot", ".svg", ".png", ".pdf"), "irviz.view.dot:write"),
}


def load(source: Any) -> IRModule:
    """Open a .onnx or .relay file by its path, or a ModelProto, GraphProto or NodeProto.

    Unknown ops and missing weights do not keep a model from opening. They keep it from running.
    """
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        if read := next((each.read for each in _formats() if kind in each.objects), None):
            return cast(IRModule, resolved(read)(source))
        kinds = " or ".join(name for each in _formats() for name in each.objects)
        raise LoadError(f"expected the path of a file, or a {kinds}, got {kind}")
    if isinstance(source, str) and "\n" in source:
        raise LoadError("this is text, not a path: relay.parse reads a program from a string")
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        raise LoadError(f"cannot open {source}: irviz downloads nothing, so give a file's path")
    path = _path(source)
    require_file(path)
    for each in _formats():
        if each.suffix == path.suffix.lower() and each.read:
            module: IRModule = resolved(each.read)(path)
            note_source(module, path)
            return module
    suffixes = " or ".join(each.suffix for each in _formats() if each.read)
    raise LoadError(f"cannot open {path}: a model's name ends in {suffixes}")


def save(item: Any, path: str | os.PathLike[str], **options: Any) -> None:
    """Write `item` in the format that the suffix of `path` names. A failure leaves the old file.

    .onnx: a module. With `external_data=True` its weights go in a second file. `for_sharing=True`
        takes the folders out of the paths in its doc strings and metadata.
    .relay: a module, as text that keeps every bit.
    .html: whatever `irviz.show` takes, as a page that works offline. `previews` lists the IDs or
        names whose values to include; `inputs`, `highlight`, `overlay` and `function` are `show`'s.
    .dot, .svg, .png, .pdf: a picture of the same. It takes `highlight`, `overlay` and `function`.
    """
    if not isinstance(path, str | os.PathLike):
        raise SaveError(f"save takes what to save and then a path, got {type(path).__name__}")
    path = _path(path)
    suffix = path.suffix.lower()
    write, stale = _writer(path), []
    if suffix not in _PICTURE_WRITERS:
        if not isinstance(item, IRModule | Expr):
            raise SaveError(f"a {suffix} file holds a module, got {type(item).__name__}")
        item = as_module(item)
        stale = [
            inputs
            for inputs in captured_inputs(path)
            if "main" not in item or not piece_inputs.feeds(inputs, item["main"])
        ]
    _check_options(write, options, suffix)
    with saved_together(path, stale):
        write(item, path, **options)


def save_for_sharing(module: IRModule, path: Path) -> None:
    """Save a module that is to leave this machine, as far as its format makes a difference."""
    has_option = "for_sharing" in inspect.getfullargspec(_writer(path)).kwonlyargs
    save(module, path, **({"for_sharing": True} if has_option else {}))


def captured_inputs(piece: Path) -> list[Path]:
    """The inputs that were captured for the piece in this file, and serve no other."""
    inputs = piece_inputs.inputs_path(piece)
    return [inputs] if piece_inputs.is_captured(inputs) and not shares_its_stem(piece) else []


def shares_its_stem(path: Path) -> bool:
    """Whether a model in another format has the name of this one."""
    suffixes = {each.suffix for each in _formats()} - {path.suffix.lower()}
    return any(os.path.exists(path.parent / (path.stem + suffix)) for suffix in suffixes)


def _writer(path: Path) -> Callable[..., Any]:
    writers = {each.suffix: each.write for each in _formats() if each.write} | _PICTURE_WRITERS
    if (writer := writers.get(path.suffix.lower())) is None:
        raise SaveError(f"cannot write {path}: its name must end in one of {', '.join(writers)}")
    write: Callable[..., Any] = resolved(writer)
    return write


def _check_options(write: Callable[..., Any], options: Mapping[str, Any], suffix: str) -> None:
    known = inspect.getfullargspec(write).kwonlyargs
    for name in options.keys() - known:
        raise TypeError(f"saving as {suffix} has no option {name!r}: it has {listed(known)}")


def _path(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(os.fsdecode(path)))


def _formats() -> Iterator[FileFormat]:
    return (each for dialect in dialects() for each in dialect.formats)
