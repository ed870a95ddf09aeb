"""Small random changes to a good file: to its bytes, its words or its protobuf fields."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, TypeVar

from onnx import ModelProto

_Piece = TypeVar("_Piece")

_SIZES = (0, 1, 2, 3, 4, 7, 64, 65, 129, 10**6, 2**31 - 1, 2**31, 10**12, 2**63 - 1)
_INTEGERS = (*_SIZES, -1, -2, -3, -(2**31), -(2**63))
_FLOATS = (0.0, -1.0, 0.5, 1e30, -1e30, 1e-40, float("inf"), float("nan"))
_NAMES = ("", "?", "main", "0", "%1", "a b", "*/", '"', "\\", "\n", "\0", "é", "opset", "x" * 5000)
_WORDS = (
    '"', "/*", "*/", "//", "?", "-", "%", "@", ".", "unused", "free_var", "meta", "9" * 30, "\0",
    "Dim[n // 2]", "body(0, 1)", "type(?)", 'b"', "None", "[]", "²", "\\", "1e999", "{", "let",
    "()", "n", "nanf", '"\\ud800"', '%"\\udc80"', '"string"', "fn () { 1 }", "@main", "[[1]]",
    "9" * 5000, "(" * 70, "meta[relay.Constant][0]", "Sequence[?]", "Tensor[?, bool]", "0.5",
)  # fmt: skip


def mutate_bytes(random: Random, data: bytes, donor: bytes) -> bytes:
    """Overwrite, insert, repeat or drop a few bytes."""
    changed = bytearray(data)
    for _ in range(_how_many(random)):
        start = random.randrange(len(changed) + 1)
        if random.random() < 0.2:
            changed = bytearray(_spliced(random, changed, donor))
        elif random.random() < 0.3:
            changed[start : start + 8] = random.choice(_INTEGERS).to_bytes(8, "little", signed=True)
        else:
            changed[start : start + 1] = [random.randrange(random.choice((4, 32, 256)))]
    return bytes(changed)


def mutate_text(random: Random, data: bytes, donor: bytes) -> bytes:
    """Change a few words or lines. Most put like for like, so that the text still parses."""
    if random.random() < 0.05:
        return mutate_bytes(random, data, donor)
    if random.random() < 0.1:
        lines = _spliced(random, data.splitlines(), random.choice((data, donor)).splitlines())
        return b"\n".join(lines)
    words, others = (re.findall(r"[%@]?[\w.]+|\W", each.decode()) for each in (data, donor))
    for _ in range(_how_many(random)):
        places = [place for place, word in enumerate(words) if word[-1].isalnum()]
        if not places or random.random() < 0.2:
            words = _spliced(random, words, random.choice((words, others, _WORDS)) or _WORDS)
        else:
            place = random.choice(places)
            words[place] = _word_like(random, words[place], words + others)
    return "".join(words).encode()


def mutate_model(random: Random, data: bytes, donor: bytes) -> bytes:
    """Change a few fields of an ONNX model, or take them from the donor."""
    if random.random() < 0.15:
        return mutate_bytes(random, data, donor)
    model, other = ModelProto.FromString(data), ModelProto.FromString(donor)
    for _ in range(_how_many(random)):
        own = list(_fields(model))
        if not own:
            break
        # By kind first, or names would get nearly all the changes.
        field = random.choice(list(dict.fromkeys(field for _, field in own)))
        message = random.choice([message for message, each in own if each is field])
        alike = [message for message, each in (*own, *_fields(other)) if each is field]
        _mutate_field(random, message, field, getattr(random.choice(alike), field.name))
    return bytes(model.SerializeToString())


def _how_many(random: Random) -> int:
    return random.choice((1, 1, 1, 2, 2, 3, 6))


def _spliced(random: Random, pieces: Sequence[_Piece], donors: Sequence[_Piece]) -> list[_Piece]:
    start, source = random.randrange(len(pieces) + 1), random.randrange(len(donors))
    added = donors[source : source + random.choice((0, 1, 1, 1, 8))]
    return [*pieces[:start], *added, *pieces[start + random.choice((0, 1, 1, 5)) :]]


def _word_like(random: Random, word: str, others: Sequence[str]) -> str:
    if random.random() < 0.2:
        return random.choice(_WORDS)
    if word.isdigit():
        return str(random.choice(_INTEGERS))
    alike = [each for each in others if each[0] == word[0] or (each[0] + word[0]).isalpha()]
    return random.choice(alike)


def _fields(message: Any) -> Iterator[tuple[Any, Any]]:
    """Every field that is set, at any depth, with its message."""
    for field, value in message.ListFields():
        yield message, field
        if field.message_type is not None:
            for inner in value if field.is_repeated else [value]:
                yield from _fields(inner)


def _mutate_field(random: Random, message: Any, field: Any, donated: Any) -> None:
    if random.random() < 0.1:
        message.ClearField(field.name)
    elif field.is_repeated:
        items, donors = getattr(message, field.name)[:], donated[:]
        if field.message_type is None and random.random() < 0.7:
            items[random.randrange(len(items))] = _scalar(random, field, random.choice(donors))
        else:
            items = _spliced(random, items, donors)
        message.ClearField(field.name)
        getattr(message, field.name).extend(items)
    elif field.message_type is not None:
        getattr(message, field.name).ParseFromString(donated.SerializeToString())
    else:
        setattr(message, field.name, _scalar(random, field, donated))


def _scalar(random: Random, field: Any, donated: Any) -> Any:
    if field.enum_type is not None:
        return random.choice(field.enum_type.values).number
    if isinstance(donated, bytes) and donated and random.random() < 0.7:
        return mutate_bytes(random, donated, donated)[: len(donated)]
    if random.random() < (0.7 if isinstance(donated, str | bytes) else 0.2):
        return donated
    if isinstance(donated, str | bytes):
        name = random.choice(_NAMES)
        return name if isinstance(donated, str) else name.encode()
    if isinstance(donated, float):
        return random.choice(_FLOATS)
    if field.type == field.TYPE_INT32:
        return random.randrange(-1, 30)
    return random.choice(_SIZES if field.type == field.TYPE_UINT64 else _INTEGERS)
