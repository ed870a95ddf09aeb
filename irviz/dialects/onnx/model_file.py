"""From a file's bytes to a ModelProto, without copying the weights into it.

Protobuf copies every byte that it parses, and again for each read of a field. So the raw data of
large initializers is cut out of the message first, and stays in the memory that it was read to.
"""

import mmap
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError, Message
from onnx import GraphProto, ModelProto, TensorProto

from irviz.ir import Array
from irviz.ir.errors import LoadError
from irviz.runtime.limits import claim_memory

MAX_MESSAGE_BYTES = 2**31 - 1
# Before it every initializer had to be listed as an input, and none could be fed.
DEFAULTS_IR_VERSION = 4
LFS_POINTER = b"version https://git-lfs"
# A model begins with its IR version, which is field 1.
_FIRST_BYTE = b"\x08"
_SMALLEST_CUT = 4096
# Compiled code copies a weight that does not start at a multiple of this.
_ALIGNMENT = 64
_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def parse_model_file(path: Path) -> tuple[ModelProto, dict[int, memoryview]]:
    """The model in a file, and the raw data that its initializers lack, by their position."""
    memory, data = _read_bytes(path)
    if data[: len(LFS_POINTER)] == LFS_POINTER:
        raise LoadError("it is a Git LFS pointer, not the model: fetch that with `git lfs pull`")
    try:
        model, weights = _parsed(data)
    except (DecodeError, IndexError):
        cause = (
            "it is cut short or damaged" if data[:1] == _FIRST_BYTE else "it is not an ONNX model"
        )
        raise LoadError(f"{cause}: its {len(data)} bytes do not parse") from None
    return model, _aligned(weights, memory)


def has_defaults(model: ModelProto) -> bool:
    """Whether an initializer that is listed among the model's inputs can be fed."""
    return not 0 < model.ir_version < DEFAULTS_IR_VERSION


def model_outline(path: Path) -> ModelProto | None:
    """The model in a file, with its large initializers left unread. None for any other file."""
    with suppress(OSError, ValueError, DecodeError, IndexError):
        if path.is_file() and path.stat().st_size <= MAX_MESSAGE_BYTES:
            with path.open("rb") as file:
                if file.read(1) == _FIRST_BYTE:
                    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    return _parsed(memoryview(mapped))[0]
    return None


def messages_in(root: Message) -> Iterator[Message]:
    """`root` and every message within it."""
    pending = [root]
    while pending:
        yield (message := pending.pop())
        for name in _message_fields(message.DESCRIPTOR):
            if not isinstance(value := getattr(message, name), Message):
                pending.extend(value)
            elif message.HasField(name):
                pending.append(value)


@cache
def _message_fields(descriptor: Any) -> list[str]:
    return [field.name for field in descriptor.fields if field.message_type]


def _parsed(data: memoryview) -> tuple[ModelProto, dict[int, memoryview]]:
    model, weights = ModelProto(), dict[int, memoryview]()
    for has_graph, part in _split(data, ModelProto.GRAPH_FIELD_NUMBER):
        if has_graph:
            _merge_graph(model.graph, part, weights)
        else:
            model.MergeFromString(bytes(part))
    return model, weights


def _read_bytes(path: Path) -> tuple[Array, memoryview]:
    """New memory, and the file's bytes in it. Before them is the room that `_aligned` needs."""
    try:
        if (size := path.stat().st_size) > MAX_MESSAGE_BYTES:
            raise LoadError("it is over 2 GiB, which ONNX allows only as external data")
        room = size // _SMALLEST_CUT * _ALIGNMENT
        claim_memory(room + size)
        # `np.empty` would ask for huge pages. Those fill twice as fast at best, but five times as
        # slowly in a virtual machine that has given its free ones back.
        memory = np.frombuffer(bytearray(room + size), np.uint8)
        with path.open("rb") as file:
            data = memory.data[room : room + file.readinto(memory.data[room:])]
    except OSError as error:
        raise LoadError(str(error.strerror).lower()) from None
    if not data:
        raise LoadError("it is empty")
    return memory, data


def _aligned(weights: dict[int, memoryview], memory: Array) -> dict[int, memoryview]:
    """Moves the weights, in the file's order, toward the start of the `memory` that they lie in."""
    moved, end = {}, 0
    for position, data in weights.items():
        start = end + -(memory.ctypes.data + end) % _ALIGNMENT
        end = start + len(data)
        memory.data[start:end] = data
        moved[position] = memory.data[start:end].toreadonly()
    return moved


def _merge_graph(graph: GraphProto, data: memoryview, weights: dict[int, memoryview]) -> None:
    graph.SetInParent()
    for has_tensor, part in _split(data, GraphProto.INITIALIZER_FIELD_NUMBER, _SMALLEST_CUT):
        if not has_tensor:
            graph.MergeFromString(bytes(part))
            continue
        tensor = graph.initializer.add()
        for is_raw, piece in _split(part, TensorProto.RAW_DATA_FIELD_NUMBER):
            if is_raw:
                weights[len(graph.initializer) - 1] = piece
            else:
                tensor.MergeFromString(bytes(piece))


def _split(data: memoryview, field: int, least: int = 0) -> Iterator[tuple[bool, memoryview]]:
    """A message in parts: each content of `field` from `least` bytes up, and what lies between."""
    start = position = 0
    while position < len(data):
        tag, content = _varint(data, position)
        if tag & 7 == _DELIMITED:
            size, content = _varint(data, content)
            end = content + size
        elif tag & 7 == _VARINT:
            end = _varint(data, content)[1]
        else:
            end = content + _FIXED_SIZES.get(tag & 7, len(data))
        if end > len(data) or tag >> 3 == 0:
            raise DecodeError
        if tag == field << 3 | _DELIMITED and end - content >= least:
            yield False, data[start:position]
            yield True, data[content:end]
            start = end
        position = end
    yield False, data[start:]


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[position]) & 0x80:
        value |= (byte & 0x7F) << shift
        position, shift = position + 1, shift + 7
        if shift > 63:
            raise DecodeError
    return value | byte << shift, position + 1
