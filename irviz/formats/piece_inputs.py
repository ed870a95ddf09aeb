"""`piece.inputs.npz`: the tensors that enter a piece, saved beside it."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from irviz.ir import Function, TensorType
from irviz.ir.defaults import defaults_in
from irviz.ir.errors import SaveError

# The archive's comment. A program that saves other arrays there leaves none.
_MARK = b"The inputs of a piece, captured by irviz."


def inputs_path(piece: Path) -> Path:
    """Where the inputs of the piece in this file are saved."""
    return piece.parent / f"{piece.stem}.inputs.npz"


def packed(values: Mapping[str, object]) -> bytes:
    """The file's content. The same values give the same bytes."""
    stream = io.BytesIO()
    # Not `np.savez`, whose own keywords an input could be named after.
    with zipfile.ZipFile(stream, "w") as archive:
        archive.comment = _MARK
        for name, value in values.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, _storable(name, value), allow_pickle=False)
    return stream.getvalue()


def is_captured(path: Path) -> bool:
    """Whether irviz wrote the file at `path` as the inputs of a piece."""
    return _listing(path)[1] == _MARK


def feeds(path: Path, function: Function) -> bool:
    """Whether the arrays at `path` have the names and the shapes of the inputs of `function`."""
    shapes = _listing(path)[0]
    needed = {param.name_hint: param.type_annotation for param in function.params}
    types = {default.input_name: default.value_type for default in defaults_in(function)} | needed
    if not (shapes and needed.keys() <= shapes.keys() <= types.keys()):
        return False
    return all(
        type_.is_compatible(type_.with_shape(shapes[name]))
        for name, type_ in types.items()
        if name in shapes and isinstance(type_, TensorType)
    )


def _listing(path: Path) -> tuple[dict[str, tuple[int, ...]], bytes]:
    """The shape of each array, and the archive's comment."""
    with suppress(OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
                return {n.removesuffix(".npy"): _shape(archive, n) for n in names}, archive.comment
    return {}, b""


def _shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    with archive.open(name) as entry:
        np.lib.format.read_magic(entry)
        return tuple(np.lib.format.read_array_header_1_0(entry)[0])


def _storable(name: str, value: object) -> np.ndarray:
    """`value` in a dtype that NumPy reads back without pickle, and that casts back exactly."""
    if not isinstance(value, np.ndarray):
        raise SaveError(f"cannot save the input {name!r}: an .npz file holds only tensors")
    if value.dtype == object:
        return np.array(value.tolist(), str).reshape(value.shape)
    return value if value.dtype.isbuiltin != 2 else value.astype(np.float32)
