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
    if not isinstance(value, str):
        raise BadRequestError(f"{key!r} must be text, got {value!r:.60}")
    return value
