"""Saves modules as ONNX messages and files."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, TypeAlias

from google.protobuf.message import EncodeError
from onnx import ModelProto, TensorProto

from irviz.dialects.onnx.data_ownership import data_path, own_data_files
from irviz.dialects.onnx.model_file import MAX_MESSAGE_BYTES, messages_in
from irviz.dialects.onnx.model_writer import draft_model
from irviz.dialects.onnx.records import GraphRecord, record_of, with_source
from irviz.formats.files import atomic_write, saved_together
from irviz.formats.private_paths import without_folders
from irviz.ir import Expr, IRModule
from irviz.ir.errors import SaveError
from irviz.ir.module import as_module
from irviz.runtime.limits import claim_memory

_Tensor: TypeAlias = tuple[TensorProto, memoryview]

# Smaller tensors stay in the model, where tools look for shapes and axes.
_SMALLEST_EXTERNAL_BYTES = 1024
# ONNX recommends whole pages, so that a runtime can map a tensor.
_ALIGNMENT = 4096
# The most that the tags and lengths around one tensor's bytes can add.
_FRAMING_BYTES = 64


def to_model(mod: IRModule | Expr) -> ModelProto:
    """The module as a ModelProto that holds all its weights."""
    model, context = draft_model(as_module(mod))
    _embed(context.raw_data)
    return model


def with_weights_in(data: Path, module: IRModule) -> ModelProto:
    """The module as a message of any size, whose weights are written to the scratch file `data`."""
    model, context = draft_model(module)
    outside = [each for each in context.raw_data if each[1].nbytes >= _SMALLEST_EXTERNAL_BYTES]
    _embed([each for each in context.raw_data if each[1].nbytes < _SMALLEST_EXTERNAL_BYTES])
    _refer_to_data(outside, data.name)
    try:
        with data.open("xb") as file:
            _write_data([raw for _, raw in outside], file)
    except OSError as error:
        raise SaveError(f"cannot write the weights to a temporary file: {error.strerror}") from None
    return model


def write(
    mod: IRModule | Expr,
    path: str | os.PathLike[str],
    *,
    external_data: bool | None = None,
    for_sharing: bool = False,
) -> None:
    """Save the module as an ONNX file. A failure leaves the old file as it was.

    With `external_data` the weights go in a second file. By default they do if they pass 2 GiB, or
    if the model had external data and is not `for_sharing`.
    """
    path, module = Path(path), as_module(mod)
    try:
        model, context = draft_model(module)
    except SaveError as error:
        raise SaveError(f"cannot write {path}: {error}") from None
    if for_sharing:
        _remove_folders_from_notes(model)
    record = record_of(with_source(module["main"]))
    had_data_files = isinstance(record, GraphRecord) and record.files.has_data
    size = sum(raw.nbytes + _FRAMING_BYTES for _, raw in context.raw_data)
    is_too_big = size + len(_serialised(model, path)) > MAX_MESSAGE_BYTES
    if external_data is None:
        was_external = had_data_files or context.had_external_data
        external_data = is_too_big or (was_external and not for_sharing)
    elif is_too_big and not external_data:
        raise SaveError(f"cannot write {path}: a model over 2 GiB needs external_data=True")
    inside, outside = list[_Tensor](), list[_Tensor]()
    for proto, raw in context.raw_data:
        is_outside = external_data and raw.nbytes >= _SMALLEST_EXTERNAL_BYTES
        (outside if is_outside else inside).append((proto, raw))
    _embed(inside)
    # Tensors that lack their data would read other weights from a new file of that name.
    reserved = {path.parent / os.path.normpath(location) for location in context.absent_files}
    owned = own_data_files(path) - reserved
    data = data_path(path, owned, reserved)
    _refer_to_data(outside, data.name)
    with saved_together(path, owned):
        if outside:
            with atomic_write(data) as file:
                _write_data([raw for _, raw in outside], file)
        with atomic_write(path) as file:
            file.write(_serialised(model, path))


def _remove_folders_from_notes(model: ModelProto) -> None:
    """Exporters leave stack traces and the path of their source there."""
    for message in messages_in(model):
        notes = [(message, "doc_string")]
        notes += [(entry, "value") for entry in getattr(message, "metadata_props", ())]
        for holder, field in notes:
            if note := getattr(holder, field, ""):
                text = note if isinstance(note, str) else note.decode(errors="replace")
                setattr(holder, field, without_folders(text))


def _embed(tensors: Sequence[_Tensor]) -> None:
    # Once in the message, and once more when that is serialised.
    claim_memory(2 * sum(raw.nbytes for _, raw in tensors))
    for proto, raw in tensors:
        proto.raw_data = bytes(raw)


def _serialised(model: ModelProto, path: Path) -> bytes:
    try:
        return bytes(model.SerializeToString())
    except EncodeError:
        raise SaveError(f"cannot write {path}: even without its weights it passes 2 GiB") from None


def _aligned(offset: int) -> int:
    return offset + -offset % _ALIGNMENT


def _refer_to_data(tensors: Sequence[_Tensor], location: str) -> None:
    offset = 0
    for proto, raw in tensors:
        proto.data_location = TensorProto.EXTERNAL
        proto.ClearField("raw_data")
        for key, value in (("location", location), ("offset", offset), ("length", raw.nbytes)):
            proto.external_data.add(key=key, value=str(value))
        offset = _aligned(offset + raw.nbytes)


def _write_data(tensors: Sequence[memoryview], file: BinaryIO) -> None:
    for raw in tensors:
        file.seek(_aligned(file.tell()))
        file.write(raw)
