"""`piece.inputs.npz`: the tensors that enter a piece, saved beside it."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from irviz.ir import Function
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
    """Whether the arrays at `path` have the names of the inputs of `function`."""
    names, needed = _listing(path)[0], {param.name_hint for param in function.params}
    optional = {default.input_name for default in defaults_in(function)}
    return bool(names) and needed <= names <= needed | optional


def _listing(path: Path) -> tuple[set[str], bytes]:
    try:
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return {name.removesuffix(".npy") for name in archive.namelist()}, archive.comment
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        pass
    return set(), b""


def _storable(name: str, value: object) -> np.ndarray:
    """`value` in a dtype that NumPy reads back without pickle, and that casts back exactly."""
    if not isinstance(value, np.ndarray):
        raise SaveError(f"cannot save the input {name!r}: an .npz file holds only tensors")
    if value.dtype == object:
        return np.array(value.tolist(), str).reshape(value.shape)
    return value if value.dtype.isbuiltin != 2 else value.astype(np.float32)
