"""Reads tensors from files, and sorts them into feeds. No file is ever unpickled."""

import os
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from irviz.formats.files import require_file
from irviz.ir import Array, Function, IRModule
from irviz.ir.defaults import defaults_in
from irviz.ir.dialect import Hook, dialects, resolved
from irviz.ir.errors import InputError, LoadError
from irviz.ir.wording import listed
from irviz.runtime.inputs import input_names

_NUMBERED = re.compile(r"input_(\d+)", re.IGNORECASE)
_LFS_POINTER = b"version https://git-lfs"


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of a .npz file, by name."""
    with _reading(Path(path)), np.lib.npyio.NpzFile(os.fspath(path), allow_pickle=False) as archive:  # type: ignore[arg-type]
        return {name: np.asarray(archive[name]) for name in archive.files}


def read_feeds(paths: Sequence[Path], modules: Sequence[IRModule]) -> list[dict[str, Array]]:
    """The feeds in `paths`, for the inputs of `modules`.

    A .npz is a feed, and so is a folder of tensors. Files of one tensor together form one more,
    unless the model has one input: then each is a feed.
    """
    functions = [module["main"] for module in modules]
    ordered = input_names(functions[0].params) if functions else []
    names = [name for function in functions for name in input_names(function.params)]
    names += [str(each.input_name) for function in functions for each in defaults_in(function)]
    feeds: list[dict[str, Array]] = []
    loose: list[Path] = []
    for path in paths:
        if path.suffix.lower() == ".npz":
            feeds.append(_inputs_among(read_arrays(path), names, path))
        elif path.is_dir():
            feeds.append(_gathered(_tensor_files(path), ordered, names))
        elif len(ordered) == len(set(names)) == 1:
            feeds.append(_gathered([path], ordered, names))
        else:
            loose.append(path)
    return [*feeds, _gathered(loose, ordered, names)] if loose else feeds


def read_feed(paths: Sequence[Path], function: Function) -> dict[str, Array]:
    """The one feed for `function` that `paths` hold."""
    feed, *others = read_feeds(paths, [IRModule({"main": function})])
    if others:
        raise InputError(f"{listed(map(str, paths))} are {len(others) + 1} feeds: give one")
    return feed


def _inputs_among(arrays: dict[str, Array], names: Sequence[str], path: Path) -> dict[str, Array]:
    feed = {name: array for name, array in arrays.items() if name in names}
    if feed and (others := [name for name in arrays if name not in feed]):
        warnings.warn(f"{path}: left out {listed(map(repr, others))}: not an input", stacklevel=3)
    return feed or arrays


def _tensor_files(folder: Path) -> list[Path]:
    """A test data set keeps its expected results beside its inputs, as output_0 and so on."""
    files = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in _readers() and not re.match(r"\.|output_\d+\.", path.name)
    ]
    if not files:
        raise LoadError(f"cannot read inputs from {folder}: it has no {' or '.join(_readers())}")
    return files


def _gathered(
    paths: Sequence[Path], ordered: Sequence[str], names: Sequence[str]
) -> dict[str, Array]:
    by_stem = {unicodedata.normalize("NFC", name): name for name in names}
    # Keras calls its inputs input_1 and so on, and a test data set counts from input_0.
    is_counted = "input_0" not in names and any(path.stem.lower() == "input_0" for path in paths)
    feed: dict[str, Array] = {}
    sources: dict[str, Path] = {}
    for path in paths:
        own, array = _read_tensor(path)
        number = _NUMBERED.fullmatch(path.stem)
        named = by_stem.get(unicodedata.normalize("NFC", path.stem))
        if own in names:
            name = own
            if named not in (None, own) and not number:
                raise InputError(f"{path} has the name of one input, but its tensor is {own!r}")
        elif named is not None and not (number and is_counted):
            name = named
        else:
            place = int(number[1]) if number else 0 if len(ordered) == 1 else len(ordered)
            if place >= len(ordered):
                raise InputError(
                    f"cannot tell which input {path} is: name it after one of "
                    f"{listed(map(repr, ordered))}, or by its place, from input_0{path.suffix}"
                )
            name = ordered[place]
            if own or len(ordered) > 1:
                warnings.warn(f"{path} is taken for the input {name!r}, by place", stacklevel=3)
        if name in feed:
            raise InputError(
                f"{sources[name]} and {path} are both the input {name!r}: "
                "give each feed as a folder or a .npz"
            )
        feed[name], sources[name] = array, path
    return feed


def _readers() -> dict[str, Hook]:
    offered = (each for dialect in dialects() for each in dialect.tensor_formats)
    return {".npy": _read_npy} | {each.suffix: each.read for each in offered if each.read}


def _read_tensor(path: Path) -> tuple[str, Array]:
    with _reading(path):
        if (read := _readers().get(path.suffix.lower())) is None:
            raise LoadError(f"its name must end in .npz or {' or '.join(_readers())}")
        name, array = resolved(read)(path)
        return name, array


def _read_npy(path: Path) -> tuple[str, Array]:
    with path.open("rb") as file:
        return "", np.lib.format.read_array(file, allow_pickle=False)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    require_file(path)
    try:
        with path.open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise LoadError("it is a Git LFS pointer: fetch the data with `git lfs pull`")
        yield
    except (
        *(LoadError, OSError, ValueError, EOFError, MemoryError),
        *(zipfile.BadZipFile, zlib.error),
    ) as error:
        raise LoadError(f"cannot read arrays from {path}: {error}") from None
