"""Where to cut a straight run of nodes, so that a model's repeated layers are compiled once."""

import zlib
from collections.abc import Iterator, Sequence

MIN_CHUNK, MAX_CHUNK = 32, 128
_CONTEXT = 6


def chunk_ends(op_names: Sequence[str]) -> Iterator[int]:
    """Where each chunk ends, for nodes that call these ops."""
    if len(op_names) <= MAX_CHUNK:
        yield from [len(op_names)] if op_names else []
        return
    letters = {name: chr(code) for code, name in enumerate(dict.fromkeys(op_names))}
    text = "".join(map(letters.__getitem__, op_names))
    start, last = 0, ""
    while start < len(text):
        if len(last) >= MIN_CHUNK and text.startswith(last, start):
            end = start + len(last)
        elif len(text) - start <= MAX_CHUNK:
            end = len(text)
        else:
            end = _end_by_repetition(text, start) or _end_by_context(op_names, start)
        start, last = end, text[start:end]
        yield end


def _end_by_repetition(text: str, start: int) -> int | None:
    """The end of a layer that comes three times in a row, or of the nodes that lead up to one."""
    for first in range(start, start + MAX_CHUNK):
        opening = text[first : first + MIN_CHUNK]
        second = text.find(opening, first + MIN_CHUNK, first + MIN_CHUNK + MAX_CHUNK)
        if second > 0 and text.startswith(text[first:second] * 2, second):
            return second if first == start else first
    return None


def _end_by_context(op_names: Sequence[str], start: int) -> int:
    """Where the last few ops hash lowest. Layers too long for one chunk are then cut alike."""
    if start == 0:
        return MIN_CHUNK  # The first nodes are the first that people look at.
    return min(
        range(start + MIN_CHUNK, start + MAX_CHUNK + 1),
        key=lambda end: zlib.crc32(" ".join(op_names[end - _CONTEXT : end]).encode()),
    )
