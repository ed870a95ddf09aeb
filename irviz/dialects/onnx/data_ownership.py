"""Which data files a save may replace: those that only the model being replaced uses."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from onnx import TensorProto

from irviz.dialects.onnx.external import ExternalFiles, external_entries
from irviz.dialects.onnx.model_file import messages_in, model_outline
from irviz.dialects.onnx.tensors import tensor_from_onnx
from irviz.ir.errors import LoadError

# Some writers pad a data file, to at most this.
_LARGEST_PADDING = 1 << 16


def own_data_files(model: Path) -> set[Path]:
    """The data files of the file `model` that no other is known to use.

    Known are the models in the folders of `model` and its data, by any name, and the
    .onnx files in the folders above, since a model's data may lie anywhere below it.
    """
    own = _filled_files(model)
    folders = {path.parent for path in (model, *own)} if own else set()
    others = {other for folder in folders for other in _listed(folder)} - own
    above = {outer for folder in folders for outer in _real(folder).parents}
    others |= {o for folder in above for o in _listed(folder) if o.suffix.lower() == ".onnx"}
    used = set[tuple[int, int]]()
    entry = Path(os.path.realpath(model.parent), model.name)
    for other in others:
        # A link to the model will lead to the new one.
        if entry not in (Path(os.path.realpath(other.parent), other.name), _real(other)):
            for location in {location for location, _ in _external_tensors(other)}:
                used |= _identities(other.parent / location)
    return {path for path in own if used.isdisjoint(_identities(path, follow=False))}


def data_path(model: Path, own: Collection[Path], reserved: Collection[Path]) -> Path:
    """The first of `m.onnx.data`, `m.onnx.1.data` and so on that takes no other model's place."""
    paths = (model.with_name(f"{model.name}{f'.{n}' if n else ''}.data") for n in count())
    return next(p for p in paths if p in own or not (p in reserved or os.path.lexists(p)))


def _filled_files(model: Path) -> set[Path]:
    """The files that end with a tensor of `model`. Merely naming a file does not make it one's."""
    files, filled = ExternalFiles(model), set[Path]()
    for location, proto in _external_tensors(model):
        path = model.parent / os.path.normpath(location)
        with suppress(LoadError, OSError):
            raw = tensor_from_onnx(proto, files).raw
            if raw is not None and _real(path.parent).is_relative_to(_real(model.parent)):
                end, size = (
                    int(external_entries(proto).get("offset", 0)) + len(raw),
                    path.stat().st_size,
                )
                if end == size or (size - end < _LARGEST_PADDING and _is_zero_from(path, end)):
                    filled.add(path)
    return filled


def _is_zero_from(path: Path, offset: int) -> bool:
    with path.open("rb") as file:
        file.seek(offset)
        return not any(file.read())


def _external_tensors(path: Path) -> Iterator[tuple[str, TensorProto]]:
    model = model_outline(path)
    for message in messages_in(model) if model else ():
        if isinstance(message, TensorProto) and message.data_location == TensorProto.EXTERNAL:
            with suppress(LoadError):
                yield external_entries(message).get("location", ""), message


def _identities(path: Path, *, follow: bool = True) -> set[tuple[int, int]]:
    """Of the name, and of the file that it links to. Spelling may not tell two paths apart."""
    found = set()
    with suppress(OSError, ValueError):
        for stat in (os.lstat, os.stat) if follow else (os.lstat,):
            found.add(((status := stat(path)).st_dev, status.st_ino))
    return found


def _listed(folder: Path) -> Iterable[Path]:
    with suppress(OSError):
        return list(folder.iterdir())
    return ()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
