"""Tensors stored in files beside the model."""

from __future__ import annotations

import mmap
import os
from pathlib import Path, PureWindowsPath

from onnx import TensorProto

from irviz.dialects.onnx.model_file import LFS_POINTER
from irviz.dialects.onnx.names import checked_name
from irviz.ir.errors import LoadError

# Each map holds a file descriptor, and some exporters write one file for every tensor.
_LARGEST_READ_FILE = 1 << 16


class DataUnavailableError(LoadError):
    """A tensor's external data is absent. The graph can do without it."""


class ExternalFiles:
    """The data files of the model at `model_path`, each mapped once.

    They are mapped when the model opens, so replacing a file later leaves the weights as they were.
    """

    def __init__(self, model_path: Path | None = None) -> None:
        self.model_path = model_path and model_path.absolute()
        self._contents: dict[str, memoryview] = {}
        self.unavailable: list[str] = []

    @property
    def has_data(self) -> bool:
        """Whether any file was opened."""
        return bool(self._contents)

    def bytes_of(self, tensor: TensorProto, size: int | None) -> memoryview:
        """The stored bytes of `tensor`, which should number `size`."""
        entries = external_entries(tensor)
        location = entries.get("location", "")
        offset, length = _count(entries, "offset") or 0, _count(entries, "length")
        if size is not None and length not in (None, size):
            raise LoadError(f"its shape needs {size} bytes, but its external data has {length}")
        if location not in self._contents:
            self._contents[location] = _contents(self._resolve(location))
        contents = self._contents[location]
        if contents[: len(LFS_POINTER)] == LFS_POINTER:
            raise DataUnavailableError(
                f"{location!r} is a Git LFS pointer, not the data: fetch that with `git lfs pull`"
            )
        length = size if length is None else length
        end = len(contents) if length is None else offset + length
        if end > len(contents):
            raise DataUnavailableError(
                f"{location!r} is cut short: it has {len(contents)} bytes, and {end} are needed"
            )
        return contents[offset:end]

    def _resolve(self, location: str) -> Path:
        if not location or "\0" in location:
            raise LoadError(f"its external data has no usable location: {location!r}")
        if self.model_path is None:
            raise DataUnavailableError(
                f"it is in {location!r}, and a message has no folder: load the model by its path"
            )
        folder = self.model_path.parent.resolve()
        # Windows' rules know both kinds of slash, and drives.
        is_outside = PureWindowsPath(location).anchor or (
            os.path.normpath(location).split(os.sep)[0] == os.pardir
        )
        path = Path(os.path.realpath(folder / location))
        # In a download cache, the model and its data are both links into one store of files.
        is_beside_model = path.parent == self.model_path.resolve().parent
        if is_outside or not (path.is_relative_to(folder) or is_beside_model):
            raise LoadError(f"its external data {location!r} is outside the model's folder")
        if not os.path.isfile(path):
            raise DataUnavailableError(f"the file {location!r} is missing from the model's folder")
        return path


def external_entries(tensor: TensorProto) -> dict[str, str]:
    """The location, offset and length of a tensor's data, as far as it gives them."""
    return {entry.key: checked_name(entry.value) for entry in tensor.external_data}


def _count(entries: dict[str, str], key: str) -> int | None:
    text = entries.get(key)
    if text is not None and not (text.isdecimal() and len(text) < 20):
        raise LoadError(f"the {key} of its external data is {text[:40]!r}, not a count of bytes")
    return None if text is None else int(text)


def _contents(path: Path) -> memoryview:
    try:
        with path.open("rb") as file:
            if path.stat().st_size <= _LARGEST_READ_FILE:
                return memoryview(file.read())
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise DataUnavailableError(f"{path.name!r} cannot be read: {error.strerror}") from None
