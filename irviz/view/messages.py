"""Replies to the page, and checked reading of what it sends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from irviz.ir.errors import IRVizError

Message = dict[str, Any]
#: Delivers a message and its binary buffers to the page. Any thread may call it.
Send = Callable[[Message, list[bytes]], None]


@dataclass(frozen=True)
class Reply:
    """JSON, and the arrays that travel beside it."""

    content: Message
    buffers: list[bytes] = field(default_factory=list)


class RefusedError(IRVizError):
    """A request that cannot be met. The page acts on `code`, for example by offering samples."""

    def __init__(self, message: str, *, code: str) -> None:
        super().__init__(message)
        self.code = code


class BadRequestError(RefusedError):
    """A message that is not what the protocol says."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"malformed request: {problem}", code="malformed")


def error_text(error: BaseException) -> str:
    """What the page says of an error. One that is not ours needs its class to make sense."""
    if isinstance(error, KeyboardInterrupt):
        return "The kernel was interrupted."
    return str(error) if isinstance(error, IRVizError) else f"{type(error).__name__}: {error}"


def error_message(id_: object, error: BaseException) -> Message:
    """The answer to the request `id_` that failed. Whatever the page sent, Jupyter can carry it."""
    return {
        "type": "error",
        "id": id_ if isinstance(id_, str) and id_.isprintable() else None,
        "error": error_text(error).encode(errors="backslashreplace").decode(),
        "code": error.code if isinstance(error, RefusedError) else "failed",
    }


def integer(message: Message, key: str, *, default: int | None = None, below: int = 2**53) -> int:
    """The whole number under `key`."""
    value = message.get(key, default)
    if type(value) is not int or not 0 <= value < below:
        raise BadRequestError(f"{key!r} must be a whole number below {below}, got {value!r:.60}")
    return value


def integers(message: Message, key: str) -> list[int]:
    """The list of whole numbers under `key`, empty if there is none."""
    values = message.get(key, [])
    if not isinstance(values, list) or not all(type(v) is int and v >= 0 for v in values):
        raise BadRequestError(f"{key!r} must be a list of whole numbers, got {values!r:.60}")
    return list(values)


def string(message: Message, key: str) -> str:
    """The text under `key`."""
    value = message.get(key)
    # JSON can carry half a surrogate pair, which no reply could.
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:
        raise BadRequestError(f"{key!r} must be text, got {value!r:.60}")
    return value
